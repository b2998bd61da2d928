# Parts of .ci/full: other Open MPIs.
# shellcheck shell=bash disable=SC2154

# test_debian SUITE SERIES [SCRIPT]...: the suite from packages alone, then the scripts that it leaves out.
test_debian() {
    local build=$kept/$1/avxplus/build
    prepare_chroot "$1"
    in_chroot "$1" "cd /avxplus && . contrib/packages.sh && need iproute2
        export AVXPLUS_TEST_FULL=1
        contrib/quickstart test --enable-werror
        make -s -C build/test check TESTS='${*:3}'" || { show_failures "$build"; false; }
    has_everything "$build"
    grep -q "^ompi_version=$2" "$build/test/settings.sh"
}

part_debian11() { test_debian bullseye 4.1.0 cluster/{hosts,two-hosts}.test startup/start.test; }
part_debian13() { test_debian trixie 5.0 cluster/two-hosts.test; }
part_debian_testing() { test_debian forky 6.0 cluster/two-hosts.test startup/start.test host/large-counts.test; }

# need_conda VERSION: conda-forge's Open MPI, in $kept/conda-VERSION.
need_conda() {
    [[ -x $kept/conda-$1/bin/mpirun ]] ||
        quietly "$work/conda.log" micromamba create -y -p "$kept/conda-$1" -c conda-forge "openmpi=$1"
}

# stage_for_upgrade FOLDER: a copy of the installation, where every chroot sees it.
stage_for_upgrade() {
    contrib/quickstart build --enable-werror >/dev/null
    rm -rf "$1" && mkdir -p "$1" && cp -a build/prefix/. "$1"
}

# Every build runs in Debian testing, whose C library is new enough for all.
part_upgrades() {
    local suite version
    has_micromamba || return 0
    stage_for_upgrade "$kept/built-on-bookworm"
    for suite in trixie forky; do
        prepare_chroot $suite
        in_chroot $suite "$(declare -f stage_for_upgrade); cd /avxplus; stage_for_upgrade $kept/built-on-$suite"
    done
    for version in 4.1.6 5.0.7 5.0.11; do need_conda $version; done

    # upgrade SUITE CHECK BUILT_ON HOST
    upgrade() { in_chroot "$1" "/avxplus/test/host/upgrade $2 $kept/built-on-$3 $4"; }
    upgrade trixie steps-aside bookworm /usr
    upgrade forky steps-aside bookworm /usr
    upgrade forky steps-aside trixie /usr
    upgrade forky steps-aside trixie "$kept/conda-4.1.6"
    upgrade forky steps-aside forky "$kept/conda-4.1.6"
    upgrade forky steps-aside forky "$kept/conda-5.0.7"
    upgrade forky steps-aside trixie "$kept/conda-5.0.11"
    upgrade forky serves bookworm "$kept/conda-4.1.6"
}

# without_system_pmix COMMAND...: as on a machine that lacks Debian's libpmix-dev.
without_system_pmix() {
    local folders
    folders=$(find /usr -name pmix.h -path '*pmix*/include/pmix.h' -printf '%h ')
    unshare --mount bash -ec "for folder in $folders; do mount -t tmpfs none \$folder; done
        $(declare -f); $*"
}

# conda-forge installs no internal headers. Debian 13 has the source of the same version.
part_headerless() {
    local source=$kept/openmpi-5 build=$kept/headerless version host
    has_micromamba || return 0
    need_mirror
    version=$(version_of_source "$source")
    need_conda "$version"
    host=$kept/conda-$version
    [[ -z $(find "$host/" -name opal_config.h -o -name pmix.h) ]]

    if (build_in "$build" "--with-ompi=$host") >/dev/null 2>&1; then return 1; fi
    grep -e "--with-ompi-src=download" "$build/configure.log"

    without_system_pmix build_in "$build" "--with-ompi=$host" "--with-ompi-src=$source" "HOST_HEADERS=$kept/conda-headers"
    has_everything "$build"
    without_system_pmix run_tests "$build" datatype/kernels.test extensions/extensions.test tool/commands.test
}
