# Parts of .ci/full: op/avx alone, and all components, inside the sources of Open MPI 4.1.4 and 5.0.7.
# The trees and their builds stay in build-full, so that a later run compiles only our changes.
# shellcheck shell=bash disable=SC2154

# Components that take long to build and that no test uses. Open MPI's autogen skips a marked folder.
unused_components=(
    opal/mca/{event/libevent2022,hwloc/hwloc201,pmix/{pmix3x,cray,flux,s1,s2}}
    opal/mca/{btl/{ofi,openib,portals4,smcuda,uct,ugni,usnic},common/{ofi,ucx,verbs,verbs_usnic}}
    ompi/mca/{io/romio{321,341},topo/treematch,{coll,common,osc,pml}/monitoring,{coll,osc}/portals4,{osc,pml}/ucx}
    ompi/mca/{mtl/{ofi,portals4,psm,psm2},pml/{cm,v,yalla},vprotocol/pessimist,coll/{fca,hcoll,ucc}}
)

is_series_4() { grep -qx major=4 "$1/VERSION"; }

# In a chroot the checkout is a copy, with a list of its files.
op_avx_files() { if [[ -f copied ]]; then grep ^ompi/mca/op/avx/ copied; else git ls-files ompi/mca/op/avx; fi; }

# As `cp -r` over the tree's own op/avx, but it touches only the files that differ.
copy_op_avx() {
    local file
    for file in $(op_avx_files); do cmp -s "$file" "$1/$file" || cp --parents "$file" "$1"; done
}

# prepare_tree NAME COMMAND: the command puts our files in. Make notices every change but to configure.
prepare_tree() {
    local tree=$kept/$1 folder components options=(--no-oshmem)
    need flex g++ libevent-dev libhwloc-dev libpmix-dev zlib1g-dev pkg-config python3
    contrib/fetch-ompi-source "$tree"
    "$2" "$tree" >/dev/null
    components=$(cd "$tree" && echo ompi/mca/{op,coll,common}/*/)
    if [[ $(cat "$tree/generated" 2>/dev/null) == "$components" && ! $(find "$tree/ompi/mca/op" -name '*.m4' -newer "$tree/generated") ]]; then
        return
    fi
    for folder in "${unused_components[@]}"; do
        [[ ! -d $tree/$folder ]] || touch "$tree/$folder/.ompi_ignore"
    done
    is_series_4 "$tree" || options=(--no-3rdparty "libevent,hwloc,openpmix,prrte")
    (cd "$tree" && quietly autogen.log ./autogen.pl --force "${options[@]}")
    echo "$components" >"$tree/generated"
}

# build_tree TREE NAME [CONFIGURE OPTION]...: 5.0 is built without a launcher, since Debian's serves.
build_tree() (
    local tree=$kept/$1 options=("--with-pmix=$(pkg-config --variable=prefix pmix)")
    is_series_4 "$tree" || options=(--with-pmix=external --without-prrte --disable-oshmem --disable-sphinx)
    mkdir -p "$kept/$2" && cd "$kept/$2" || exit
    if [[ $(cat options 2>/dev/null) != "$*" ]]; then
        quietly configure.log "$tree/configure" "--prefix=$PWD/prefix" CFLAGS=-O1 --with-devel-headers \
            --disable-mpi-fortran --disable-io-ompio --with-hwloc=external --with-libevent=external \
            "${options[@]}" "${@:3}"
        echo "$*" >options
    fi
    quietly make.log make -j "$(nproc)" install
)

# test_tree NAME DSOS [SCRIPT]...: DSOS lists those of our components that must not be inside libmpi.
test_tree() {
    local host=$kept/$1/prefix build=$kept/on-$1 launcher=()
    [[ $(find "$host" -name 'mca_op_avx*.so' -printf '%f\n' -o -name mca_coll_fused.so -printf '%f\n' | sort | xargs) == "$2" ]]
    [[ -x $host/bin/orted ]] || launcher=("MPIRUN=$(command -v mpirun)")
    build_in "$build" "--with-ompi=$host" "${launcher[@]}"
    grep -qx host_has_kernels=yes "$build/test/settings.sh"
    grep -qx "host_has_avxplus=$([[ $1 == leaf* ]] && echo no || echo yes)" "$build/test/settings.sh"
    has_everything "$build"
    run_tests "$build" "${@:3}"
}

# `make dist` takes every file of the folder, and reaches for nothing outside it.
distributes_op_avx() {
    local dist
    dist=$(mktemp -d)
    mkdir -p "$dist/ompi/mca/op/avx"
    make -s -C "$kept/$1/ompi/mca/op/avx" distdir "top_distdir=$dist" "distdir=$dist/ompi/mca/op/avx"
    diff <(op_avx_files) <(cd "$dist" && find ompi -type f ! -name Makefile.in | LC_ALL=C sort)
    rm -rf "$dist"
}

# leaf_in_tree SERIES DSOS: by default 4.1 makes a DSO of it, and 5.0 links it into libmpi.
leaf_in_tree() {
    prepare_tree "leaf-source-$1" copy_op_avx
    build_tree "leaf-source-$1" "leaf-$1"
    distributes_op_avx "leaf-$1"
    test_tree "leaf-$1" "$2" datatype/{kernels,selection}.test
}

graft_in_4_1() {
    prepare_tree tree contrib/graft-into-ompi
    build_tree tree tree-dso
    test_tree tree-dso "mca_coll_fused.so mca_op_avx.so mca_op_avxplus.so"
    build_tree tree tree-static --enable-mca-static=op-avx,op-avxplus,coll-mpix,coll-fused,coll-ordered,common-avxplus
    test_tree tree-static "" datatype/kernels.test extensions/extensions.test tool/commands.test
}

graft_in_5_0() {
    prepare_tree tree-5.0 contrib/graft-into-ompi
    build_tree tree-5.0 tree-5.0-static
    test_tree tree-5.0-static ""
}

# in_debian_13 COMMAND: one of this file's, with what it keeps outside the chroot.
in_debian_13() {
    prepare_chroot trixie
    in_chroot trixie "cd /avxplus && . .ci/steps.sh && . .ci/parts/in-tree.sh && need_build_tools
        . .ci/environments.sh && kept=$kept && $1"
}

part_in_tree() {
    leaf_in_tree 4.1 mca_op_avx.so
    in_debian_13 "leaf_in_tree 5.0 ''"
    graft_in_4_1
    in_debian_13 graft_in_5_0
}
