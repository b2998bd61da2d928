# Parts of .ci/full: the Python modules with PyTorch. Its conda environments stay in build-full.
# shellcheck shell=bash disable=SC2154

oldest_torch=2.8

# The oldest release, with ml_dtypes, on Debian's Python version and so with Debian's mpi4py 3.
need_oldest_torch() {
    local prefix=$kept/torch-$oldest_torch version
    version=$(/usr/bin/python3 -c 'import sys; print(*sys.version_info[:2], sep=".")')
    [[ -x $prefix/bin/python3 ]] || conda_create "$prefix" "python=$version" "pytorch-cpu=$oldest_torch" numpy ml_dtypes
    ln -sfn /usr/lib/python3/dist-packages/mpi4py "$prefix/lib/python$version/site-packages/mpi4py"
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
