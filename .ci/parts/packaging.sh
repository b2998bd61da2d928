# Part of .ci/full: the tarball, a clone, DESTDIR and uninstalling.
# shellcheck shell=bash disable=SC2154

# example NAME PATTERN COMMAND...: in the current folder, which is a prefix.
example() {
    mpirun -n 4 --oversubscribe --mca op_avx_report rank0 bin/avxplus run "${@:3}" >"$1.out" 2>&1 &&
        grep -qE "$2" "$1.out" && grep -q ' fused ' "$1.out" && echo "PASS: $1" && return
    cat "$1.out"
    false
}

run_examples() {
    local flags program
    read -r -a flags < <(PKG_CONFIG_PATH=$PWD/lib/pkgconfig pkg-config --cflags --libs mpix_reduce)
    mpicc examples/allreduce.c -o unchanged
    example "an unchanged program" ' us' ./unchanged
    for program in average.c exact_sum.c; do mpicc "examples/$program" "${flags[@]}" -o "$program.x"; done
    for program in average.f90 average_f08.f90 conjugate_gradient.f90; do mpifort "examples/$program" "${flags[@]}" -o "$program.x"; done
    for program in average.c average.f90 average_f08.f90; do example $program 'average +1[.]5' ./$program.x; done
    example average.py 'average +1[.]5' /usr/bin/python3 examples/average.py
    example exact_sum.c total ./exact_sum.c.x
    example exact_sum.py means /usr/bin/python3 examples/exact_sum.py
    example conjugate_gradient.f90 residual ./conjugate_gradient.f90.x
    [[ -f lib/python/mpix_torch/__init__.py ]] # train.py needs a newer PyTorch, which part_torch has
}

# Installs from a source folder, removes that, and runs every example.
install_and_run() {
    local source=$1 prefix=$1.prefix
    (cd "$source" && quietly ../build.log ./configure "--prefix=$prefix" && quietly ../build.log make -j "$(nproc)" install)
    cp -r "$source/examples" "$prefix"
    rm -rf "$source"
    (cd "$prefix" || exit; run_examples)
}

part_packaging() {
    local outside
    outside=$(mktemp -d)
    need gfortran python3-mpi4py python3-numpy
    contrib/quickstart build --enable-werror
    make -s -C build install "DESTDIR=$outside/staged" >/dev/null 2>&1
    [[ -x $outside/staged$PWD/build/prefix/bin/avxplus ]]
    make -s -C build uninstall "DESTDIR=$outside/staged" >/dev/null 2>&1
    if find "$outside/staged" ! -type d -o -name '*avxplus*' -path '*/prefix/*' | grep .; then return 1; fi

    quietly "$work/distcheck.log" make -C build distcheck
    tar -xf build/avxplus-*.tar.gz -C "$outside"
    install_and_run "$outside"/avxplus-*
    git clone -q "file://$PWD" "$outside/clone"
    quietly "$outside/build.log" "$outside/clone/autogen.pl"
    install_and_run "$outside/clone"
    rm -rf "$outside"
}
