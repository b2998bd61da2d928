# Parts of .ci/full: other Open MPIs.
# shellcheck shell=bash disable=SC2154

trixie=$work/trixie

# The mounts are private to the command, so none can outlive it.
in_trixie() {
    # shellcheck disable=SC2016
    unshare --mount bash -c 'mount --bind "$0" "$0" # a root that is a mount point lets the tests mount too
        for folder in dev proc sys; do mount --rbind "/$folder" "$0/$folder"; done
        exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin HOME=/root OMPI_ALLOW_RUN_AS_ROOT=1 \
            OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 bash -ec "$1"' "$trixie" "$1"
}

prepare_trixie() {
    local mirror
    need debootstrap iproute2
    if [[ ! -f $trixie/ready ]]; then
        # shellcheck disable=SC2016
        mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed 1q)
        quietly "$work/debootstrap.log" debootstrap --variant=minbase trixie "$trixie" "$mirror"
        cp /etc/hosts "$trixie/etc"
        touch "$trixie/ready"
    fi
    rm -rf "$trixie/avxplus" && mkdir "$trixie/avxplus"
    git ls-files | tar -c -T - | tar -x -C "$trixie/avxplus"
}

wrong_host_is_harmless() {
    contrib/quickstart build --enable-werror
    rm -rf "$trixie/for-4.1" && cp -a build/prefix "$trixie/for-4.1"
    in_trixie 'mpicc /avxplus/examples/allreduce.c -o /allreduce
        mpirun -n 2 --oversubscribe --mca pml ob1 --mca btl self,sm \
            /for-4.1/bin/avxplus run /allreduce' >"$work/out" 2>"$work/err"
    cat "$work/out" "$work/err"
    grep -q correct "$work/out"
    [[ $(wc -l <"$work/err") == 1 ]]
    grep -qE '^avxplus .*Open MPI 4\.1\..*Open MPI 5\.0\.' "$work/err"
}

part_debian13() {
    prepare_trixie
    in_trixie 'cd /avxplus && contrib/quickstart test --enable-werror && apt-get install -qq -y iproute2 >/dev/null &&
        make -s -C build/test check TESTS=coll/two-hosts.test'
    wrong_host_is_harmless
}

# conda-forge installs no internal headers. Debian 13 has the source of the same version.
part_headerless() {
    local source=$work/openmpi-5 host=$work/conda version
    command -v micromamba >/dev/null || { echo "SKIP: micromamba is not installed"; return; }
    if [[ ! -d $source ]]; then
        [[ -f $trixie/avxplus/contrib/fetch-ompi-source ]] || prepare_trixie
        in_trixie '/avxplus/contrib/fetch-ompi-source /avxplus/build/openmpi-source'
        cp -a "$trixie/avxplus/build/openmpi-source" "$source"
    fi
    version=$(sed -n 's/^\(major\|minor\|release\)=//p' "$source/VERSION" | paste -s -d.)
    [[ -d $host ]] || quietly "$work/conda.log" micromamba create -y -p "$host" -c conda-forge "openmpi=$version"
    [[ -z $(find "$host" -name opal_config.h) ]]
    export OMPI_CC=gcc OMPI_FC=gfortran
    build_in "$work/headerless" "--with-ompi=$host" "--with-ompi-src=$source"
    run_tests "$work/headerless" datatype/kernels.test coll/extensions.test tool.test
}

# build_tree [CONFIGURE OPTION]...: without the parts that take long and that no reduction uses.
build_tree() {
    local header=opal/include/opal_config.h
    [[ ! -f $header ]] || cp -p $header "$work/opal_config.h"
    quietly "$work/tree.log" ./configure "--prefix=$work/tree-prefix" CFLAGS=-O1 --disable-mpi-fortran --disable-oshmem \
        --disable-io-romio --disable-vt --without-verbs --without-ucx --without-ofi --without-psm --without-psm2 \
        --with-hwloc=external --with-libevent=external "--with-pmix=$(pkg-config --variable=prefix pmix)" "$@"
    # That header records the command line, and a new one would have everything compiled again.
    [[ ! -f $work/opal_config.h ]] || cp -p "$work/opal_config.h" $header
    rm -rf "$work/tree-prefix"
    quietly "$work/tree.log" make -j "$(nproc)" install
}

count_dsos() { find "$work/tree-prefix" -name mca_op_avx.so -o -name mca_coll_fused.so | wc -l; }

# The installed tree has no internal headers either, so the tool and the tests use the source's.
test_tree() {
    [[ $(count_dsos) == 2 ]]
    build_in "$work/on-tree" "--with-ompi=$work/tree-prefix" "--with-ompi-src=$work/tree"
    run_tests "$work/on-tree"
}

test_static_tree() {
    [[ $(count_dsos) == 0 ]]
    run_tests "$work/on-tree" datatype/kernels.test coll/extensions.test tool.test
}

part_in_tree() {
    need flex g++ libevent-dev libhwloc-dev libpmix-dev zlib1g-dev
    rm -rf "$work/tree" "$work/opal_config.h"
    contrib/fetch-ompi-source "$work/tree"
    contrib/graft-into-ompi "$work/tree"
    (cd "$work/tree" && quietly "$work/tree.log" ./autogen.pl --force && build_tree)
    test_tree
    (cd "$work/tree" && build_tree --enable-mca-static=op-avx,coll-mpix,coll-fused,coll-ordered)
    test_static_tree
}
