# Parts of .ci/full: other Open MPIs. Chroots, conda environments and Open MPI's own builds stay in
# build-full, and a later run does only what its sources have changed.
# shellcheck shell=bash disable=SC2154

kept=$(realpath "$work")

# in_chroot SUITE COMMAND: it sees $kept at the same path. The mounts are private to the command, so
# none can outlive it.
in_chroot() {
    # shellcheck disable=SC2016
    unshare --mount bash -ec 'mkdir -p "$0$1" && mount --bind "$1" "$0$1"
        mount --rbind "$0" "$0" # a root that is a mount point lets the tests mount too
        for folder in dev proc sys; do mount --rbind "/$folder" "$0/$folder"; done
        exec chroot "$0" env -i PATH=/usr/lib/ccache:/usr/sbin:/usr/bin HOME=/root OMPI_ALLOW_RUN_AS_ROOT=1 \
            OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 bash -ec "$2"' "$kept/$1" "$kept" "$2"
}

# copy_checkout FOLDER: touches only the files that differ, so that make can keep the rest.
copy_checkout() {
    local file
    mkdir -p "$1" && touch "$1/copied"
    git ls-files | { grep -vxF -f - "$1/copied" || true; } | while read -r file; do rm -f "$1/$file"; done
    git ls-files | tee "$1/copied" | while read -r file; do
        cmp -s "$file" "$1/$file" || { rm -f "$1/$file" && cp --parents "$file" "$1"; }
    done
}

# prepare_chroot SUITE: with this checkout in /avxplus.
prepare_chroot() {
    local root=$kept/$1 mirror
    need debootstrap iproute2
    if [[ ! -f $root/ready ]]; then
        # shellcheck disable=SC2016
        mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed 1q)
        # This debootstrap has no script for a later suite, and sid's serves them all.
        quietly "$work/debootstrap.log" debootstrap --variant=minbase "$1" "$root" "$mirror" sid
        cp /etc/hosts "$root/etc"
        touch "$root/ready"
    fi
    copy_checkout "$root/avxplus"
    if command -v ccache >/dev/null; then in_chroot "$1" '. /avxplus/contrib/packages.sh; need ccache'; fi
}

# Without the coll components most tests would skip, and the rest would pass.
has_everything() { grep -qx have_coll=yes "$1/test/settings.sh"; }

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

part_debian13() { test_debian trixie 5.0 coll/two-hosts.test; }
part_debian_testing() { test_debian forky 6.0 coll/two-hosts.test host/large-counts.test; }

has_micromamba() { command -v micromamba >/dev/null || { echo "SKIP: micromamba is not installed"; false; }; }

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
    if [[ ! -d $source ]]; then
        prepare_chroot trixie
        in_chroot trixie "/avxplus/contrib/fetch-ompi-source $source"
    fi
    version=$(sed -n 's/^\(major\|minor\|release\)=//p' "$source/VERSION" | paste -s -d.)
    need_conda "$version"
    host=$kept/conda-$version
    [[ -z $(find "$host/" -name opal_config.h -o -name pmix.h) ]]
    export OMPI_CC=gcc OMPI_FC=gfortran

    if (build_in "$build" "--with-ompi=$host") >/dev/null 2>&1; then return 1; fi
    grep "openmpi-$version.tar.bz2 at https://" "$build/configure.log"

    without_system_pmix build_in "$build" "--with-ompi=$host" "--with-ompi-src=$source" "HOST_HEADERS=$kept/conda-headers"
    has_everything "$build"
    without_system_pmix run_tests "$build" datatype/kernels.test coll/extensions.test tool.test
}
