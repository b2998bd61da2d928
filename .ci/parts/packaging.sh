# Part of .ci/full: the tarball, a clone, DESTDIR and uninstalling.
# shellcheck shell=bash disable=SC2154

# Installs from a source folder, removes that, and runs two programs.
install_and_run() {
    local source=$1 prefix=$1.prefix
    (cd "$source" && quietly ../build.log ./configure "--prefix=$prefix" && quietly ../build.log make -j "$(nproc)" install)
    cp "$source"/examples/{allreduce,average}.c "$prefix"
    rm -rf "$source"
    (
        cd "$prefix" || exit
        read -r -a flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs mpix_reduce)
        mpicc allreduce.c -o allreduce
        mpicc average.c "${flags[@]}" -o average
        mpirun -n 2 --oversubscribe --mca op_avx_report rank0 bin/avxplus run ./allreduce 2>&1 | grep ' fused '
        mpirun -n 4 --oversubscribe bin/avxplus run ./average | grep '^average 1.5 '
    )
}

part_packaging() {
    local outside
    outside=$(mktemp -d)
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
