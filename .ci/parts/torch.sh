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
    local release newest tensors=(library/python{,-answers,-arrays}.test)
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

trainer_agrees() {
    ranks 2 python examples/trainer.py | tee trained
    [[ $(grep "^32 steps on mpix" trained | uniq -c | awk '{ print $1 }') == 2 ]]
}

# Debian's mpirun and components, with the mpi4py of another Open MPI.
names_other_mpi() {
    OMPI_MCA_btl=self,sm timeout -k 5 300 /usr/bin/mpirun -n 2 "$1/bin/avxplus" run "$conda/bin/python" examples/train.py --steps 1 2>&1 |
        tee told
    grep -q "built for Open MPI .*, but this is Open MPI" told && grep -q ^weights told
}

# What .ci/run does on MPICH, on conda-forge's Open MPI.
part_pip_on_open_mpi() {
    local installed=$PWD/build/prefix
    has_micromamba || return 0
    contrib/quickstart build --enable-werror
    follow_manual openmpi
    test_pip_alone openmpi
    verify "components for another Open MPI name the cause" names_other_mpi "$installed"
    conda_install "$conda" transformers accelerate
    verify "Transformers' Trainer" trainer_agrees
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
    say "pip alone, on MPICH"
    follow_manual mpich
    chrt -b 0 mpirun -n 2 python test/torch/speed.py
}
