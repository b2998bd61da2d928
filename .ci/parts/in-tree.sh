# Part of .ci/full: the components inside Open MPI's source tree, as DSOs and inside libmpi. The tree
# and its two builds stay in build-full, so that a later run compiles only our changes.
# shellcheck shell=bash disable=SC2154

# Components that take long to build and that no test uses. Open MPI's autogen skips a marked folder.
unused_components=(
    opal/mca/{event/libevent2022,hwloc/hwloc201,pmix/{pmix3x,cray,flux,s1,s2}}
    opal/mca/{btl/{ofi,openib,portals4,smcuda,uct,ugni,usnic},common/{ofi,ucx,verbs,verbs_usnic}}
    ompi/mca/{io/romio321,topo/treematch,{coll,common,osc,pml}/monitoring,{coll,osc}/portals4,{osc,pml}/ucx}
    ompi/mca/{mtl/{ofi,portals4,psm,psm2},pml/{cm,v,yalla},vprotocol/pessimist,coll/{fca,hcoll,ucc}}
)

# Make notices every change but a new component.
graft_tree() {
    local tree=$kept/tree components=(ompi/mca/*/*/) folder
    contrib/fetch-ompi-source "$tree"
    contrib/graft-into-ompi "$tree" >/dev/null
    [[ $(cat "$tree/grafted" 2>/dev/null) != "${components[*]}" ]] || return 0
    for folder in "${unused_components[@]}"; do touch "$tree/$folder/.ompi_ignore"; done
    (cd "$tree" && quietly "$work/tree.log" ./autogen.pl --force --no-oshmem)
    echo "${components[*]}" >"$tree/grafted"
}

# build_tree NAME [CONFIGURE OPTION]...
build_tree() (
    mkdir -p "$kept/$1" && cd "$kept/$1" || exit
    if [[ $(cat options 2>/dev/null) != "$*" ]]; then
        quietly configure.log ../tree/configure "--prefix=$PWD/prefix" CFLAGS=-O1 --with-devel-headers \
            --disable-mpi-fortran --disable-io-ompio --with-hwloc=external --with-libevent=external \
            "--with-pmix=$(pkg-config --variable=prefix pmix)" "${@:2}"
        echo "$*" >options
    fi
    quietly make.log make -j "$(nproc)" install
)

# test_tree NAME DSOS [SCRIPT]...
test_tree() {
    local host=$kept/$1/prefix build=$kept/on-$1
    [[ $(find "$host" -name mca_op_avx.so -o -name mca_coll_fused.so -o -name libmca_common_avxplus.so | wc -l) == "$2" ]]
    build_in "$build" "--with-ompi=$host"
    grep -qx host_has_avxplus=yes "$build/test/settings.sh"
    has_everything "$build"
    run_tests "$build" "${@:3}"
}

part_in_tree() {
    need flex g++ libevent-dev libhwloc-dev libpmix-dev zlib1g-dev
    graft_tree
    build_tree tree-dso
    test_tree tree-dso 3
    build_tree tree-static --enable-mca-static=op-avx,coll-mpix,coll-fused,coll-ordered,common-avxplus
    test_tree tree-static 0 datatype/kernels.test extensions/extensions.test tool/commands.test
}
