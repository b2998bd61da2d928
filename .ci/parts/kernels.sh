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

# The portable flavor on another architecture. The checker needs no MPI library, only its headers.
check_on_arm() {
    local includes
    read -r -a includes < <(mpicc --showme:compile)
    mkdir -p "$work/arm"
    : >"$work/arm/avxplus_config.h"
    aarch64-linux-gnu-gcc -O2 -static -ffp-contract=off -frounding-math -fno-tree-vectorize -D_GNU_SOURCE \
        -DAVXPLUS_PLUGIN -I. -I"$work/arm" "${includes[@]}" -o "$work/arm/kernels" \
        ompi/mca/op/avx/op_avx_{functions,cpu}.c test/datatype/{kernels,sweep}.c \
        ompi/tools/verify/{format,reference,values}.c -lm
    qemu-aarch64 "$work/arm/kernels" --flavor scalar --quick
}

part_compilers() {
    local variant options
    need clang qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    for variant in "CC=clang" "CC=clang|CFLAGS=-Ofast -march=native" "CFLAGS=-O0 -march=x86-64" \
        "CFLAGS=-O3 -march=native -ffast-math -flto" "--disable-avx2"; do
        say "$variant"
        IFS='|' read -r -a options <<<"$variant"
        build_in "$work/variant" "${options[@]}"
        run_tests "$work/variant" datatype/kernels.test datatype/selection.test
    done
    check_on_arm
}
