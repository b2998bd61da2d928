# Parts of .ci/full: the Python modules with PyTorch. Its conda environments stay in build-full.
# shellcheck shell=bash disable=SC2154

oldest_torch=2.8

conda_create() { quietly "$work/torch.log" micromamba create -y -p "$1" -c conda-forge "${@:2}"; }

# Left to itself, the solver prefers a newer Python to a newer PyTorch.
newest_torch() {
    micromamba search -c conda-forge pytorch-cpu --json | grep -oP '"version": "\K[^"]+' | sort -V | tail -n 1
}

# The oldest release, with ml_dtypes, on Debian's Python version and so with Debian's mpi4py 3.
need_oldest_torch() {
    local prefix=$kept/torch-$oldest_torch version
    version=$(/usr/bin/python3 -c 'import sys; print(*sys.version_info[:2], sep=".")')
    [[ -x $prefix/bin/python3 ]] || conda_create "$prefix" "python=$version" "pytorch-cpu=$oldest_torch" numpy ml_dtypes
    ln -sfn /usr/lib/python3/dist-packages/mpi4py "$prefix/lib/python$version/site-packages/mpi4py"
}

# need_torch RELEASE: with conda-forge's mpi4py. That is copied away from the Open MPI that comes with
# it, and so uses the system's.
need_torch() {
    local prefix=$kept/torch-$1 version packages
    [[ -x $prefix/bin/python3 ]] || conda_create "$prefix" "pytorch-cpu=$1" numpy pip setuptools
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

part_torch() {
    local release newest tensors=(library/python.test library/python-answers.test)
    need iproute2 python3-torch python3-mpi4py python3-numpy
    contrib/quickstart build --enable-werror
    test_with_python /usr "${tensors[@]}"
    has_micromamba || return 0
    newest=$(newest_torch)
    need_torch "$newest"
    need_oldest_torch
    for release in "$newest" $oldest_torch; do
        say "PyTorch $release"
        test_with_python "$kept/torch-$release" "${tensors[@]}" torch/{calls,endings,hosts}.test
    done
    test_with_python "$kept/torch-$newest" torch/pip.test
}

# Under srun, and so on Debian 13's Open MPI 5.
part_torch_slurm() {
    local newest
    has_micromamba || return 0
    newest=$(newest_torch)
    need_torch "$newest"
    prepare_chroot trixie
    in_chroot trixie "cd /avxplus && . contrib/packages.sh
        need iproute2 hostname slurmd slurmctld slurm-client slurm-wlm-basic-plugins
        contrib/quickstart build --enable-werror
        PATH=$kept/torch-$newest/bin:\$PATH make -s -C build/test -j $(nproc) check TESTS=torch/slurm.test" ||
        { show_failures "$kept/trixie/avxplus/build"; false; }
}

# The times are for the reader.
part_torch_speed() {
    local newest place
    has_micromamba || return 0
    need iproute2
    newest=$(newest_torch)
    need_torch "$newest"
    contrib/quickstart build --enable-werror
    quietly build/make.log make -C build/test -j "$(nproc)" check TESTS=
    for place in node network; do
        (cd build/test && PATH=$kept/torch-$newest/bin:$PATH ../../test/torch/speed $place)
    done
}
