# Sourced by .ci/run and .ci/full: other Open MPIs and other Pythons. Chroots and conda environments
# stay in build-full, and a later run does only what its sources have changed.
# shellcheck shell=bash

work=$PWD/build-full
mkdir -p "$work"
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
        rm -rf "$root"
        # This debootstrap has no script for a later suite, and sid's serves them all.
        quietly "$work/debootstrap-$1.log" debootstrap --variant=minbase "$1" "$root" "$mirror" sid
        cp /etc/hosts "$root/etc"
        touch "$root/ready"
    fi
    copy_checkout "$root/avxplus"
    if command -v ccache >/dev/null; then in_chroot "$1" '. /avxplus/contrib/packages.sh; need ccache'; fi
}

# Without the coll components most tests would skip, and the rest would pass.
has_everything() { grep -qx have_coll=yes "$1/test/settings.sh"; }

# test_in SUITE SERIES SCRIPT...: on that Debian's Open MPI, which must be of that series.
test_in() {
    local build=$kept/$1/avxplus/build
    prepare_chroot "$1"
    in_chroot "$1" "cd /avxplus && . .ci/steps.sh && need iproute2 hostname
        contrib/quickstart build --enable-werror && run_tests build ${*:3}"
    has_everything "$build"
    grep -q "^ompi_version=$2" "$build/test/settings.sh"
}

has_micromamba() { command -v micromamba >/dev/null || { echo "SKIP: micromamba is not installed"; false; }; }

conda_create() { quietly "$work/conda-${1##*/}.log" micromamba create -y -p "$1" -c conda-forge "${@:2}"; }

conda_install() { quietly "$work/conda-${1##*/}.log" micromamba install -y -p "$1" -c conda-forge "${@:2}"; }

# Those whose arrays the tests pass.
array_packages=(ml_dtypes xarray astropy-base pint)

# Left to itself, the solver prefers a newer Python to a newer PyTorch.
newest_torch() {
    micromamba search -c conda-forge pytorch-cpu --json | grep -oP '"version": "\K[^"]+' | sort -V | tail -n 1
}

# need_torch RELEASE: with conda-forge's mpi4py. That is copied away from the Open MPI that comes with
# it, and so uses the system's.
need_torch() {
    local prefix=$kept/torch-$1 version packages
    [[ -x $prefix/bin/python3 ]] || conda_create "$prefix" "pytorch-cpu=$1" numpy pip setuptools "${array_packages[@]}"
    version=$("$prefix/bin/python3" -c 'import sys; print(*sys.version_info[:2], sep=".")')
    packages=lib/python$version/site-packages
    if [[ ! -d $prefix/$packages/mpi4py ]]; then
        conda_create "$prefix-mpi" "python=$version" mpi4py openmpi
        cp -r "$prefix-mpi/$packages/mpi4py" "$prefix/$packages"
        rm -rf "$prefix-mpi"
    fi
}

# One script at a time, since the ranks of each keep the cores busy.
test_with_python() {
    local script
    for script in "${@:2}"; do PATH=$1/bin:$PATH AVXPLUS_TEST_TORCH=1 run_tests build "$script"; done
}

# verify NAME COMMAND...: keeps what it printed in ./output.
verify() {
    if "${@:2}" >output 2>&1; then echo "PASS: $1"; else cat output; echo "FAIL: $1"; false; fi
}

# ranks N COMMAND...: under the mpirun on the path. Open MPI reads these variables, and MPICH does not mind.
ranks() {
    OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=^ofi,openib,tcp,uct OMPI_MCA_rmaps_base_oversubscribe=1 \
        PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe timeout -k 5 300 mpirun --bind-to none -n "$@"
}

# pip_install PYTHON FOLDER SOURCE: into a new environment that sees that Python's packages.
pip_install() {
    local start=$SECONDS
    "$1" -m venv --system-site-packages --without-pip "$2" &&
        "$2/bin/python" -m pip install --no-build-isolation --no-index --disable-pip-version-check "$3" || return
    echo "pip took $((SECONDS - start)) s" >>pip.times
}
