# Parts of .ci/full: the kernels at huge sizes, under emulation, and from other compilers.
# shellcheck shell=bash disable=SC2154

part_debian12() { contrib/quickstart test --enable-werror; }

part_huge() {
    contrib/quickstart build --enable-werror
    run_tests build datatype/huge.test
}

part_bochs() { AVXPLUS_TEST_BOCHS=1 MAKEFLAGS=TESTS=datatype/kernels.test contrib/quickstart test --enable-werror; }

part_sanitizers() {
    build_sanitized "$work/sanitized"
    test_sanitized "$work/sanitized"
}

# sweep_across FLAVOR EMULATOR COMPILER...: on another architecture, where the results must have the
# digest of this one's. The checker needs no MPI library, only its headers.
sweep_across() {
    local folder=$work/across op=ompi/mca/op/avx includes neon=()
    read -r -a includes < <(mpicc --showme:compile)
    mkdir -p "$folder"
    local compile=("${@:3}" -O2 -Wall -Werror -ffp-contract=off -frounding-math -ftrapping-math -fno-tree-vectorize
        -D_GNU_SOURCE -I. "${includes[@]/#-I/-isystem}")
    if [[ $1 == neon ]]; then
        neon=(-DOP_AVX_HAVE_NEON "$folder/neon.o")
        "${compile[@]}" -DOP_AVX_NEON -c -o "$folder/neon.o" $op/op_avx_functions.c
    fi
    "${compile[@]}" -static -o "$folder/kernels" "${neon[@]}" $op/op_avx_{functions,cpu}.c \
        test/datatype/{kernels,sweep,sweep_options}.c ompi/tools/verify/{format,reference,values}.c -lm
    "$2" "$folder/kernels" --flavor "$1" --quick --digest | tee "$folder/log"
    grep -q '^skipped' "$folder/log" || grep -x "$(grep '^digest' "$work/native.log")" "$folder/log"
}

part_compilers() {
    local variant options
    need clang qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross \
        gcc-riscv64-linux-gnu libc6-dev-riscv64-cross gcc-powerpc64le-linux-gnu libc6-dev-ppc64el-cross
    for variant in "CC=clang" "CC=clang|CFLAGS=-Ofast -march=native" "CFLAGS=-O0 -march=x86-64" \
        "CFLAGS=-O3 -march=native -ffast-math -flto" "--disable-avx2"; do
        say "$variant"
        IFS='|' read -r -a options <<<"$variant"
        build_in "$work/variant" "${options[@]}"
        run_tests "$work/variant" datatype/kernels.test datatype/selection.test
    done
    "$work/variant/test/bin/kernels" --flavor scalar --quick --digest >"$work/native.log"
    sweep_across neon qemu-aarch64 clang --target=aarch64-linux-gnu -Wno-unsupported-floating-point-opt
    sweep_across scalar qemu-riscv64 riscv64-linux-gnu-gcc -mno-strict-align -mtune=size
    sweep_across scalar qemu-ppc64le powerpc64le-linux-gnu-gcc
}
