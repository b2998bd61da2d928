# Parts of .ci/full: what an admin does with the avxplus command.
# shellcheck shell=bash disable=SC2154

# The manual's steps on 4.1 and 5.0, and a user's "enable" in the jobs of another Open MPI.
part_admin() {
    contrib/quickstart build --enable-werror
    make -s -C build/test check TESTS="tool/manual.test tool/bench.test tool/tune.test tool/enable.test" || { show_failures build; false; }
    prepare_chroot trixie
    in_chroot trixie "cd /avxplus && contrib/quickstart build --enable-werror
        make -s -C build/test check TESTS=tool/manual.test" || { show_failures "$kept/trixie/avxplus/build"; false; }
    has_everything "$kept/trixie/avxplus/build"
    has_micromamba || return 0
    need_conda 5.0.7
    test/host/upgrade is-left-alone "$PWD/build/prefix" "$kept/conda-5.0.7"
}

# The verdicts of compare and tune on this machine. They are for the reader: a noisy machine cannot
# judge them.
part_verdicts() {
    local tool=$PWD/build/prefix/bin/avxplus mpirun=(mpirun -n 2 --oversubscribe) try module
    need python3-petsc4py-real
    contrib/quickstart build --enable-werror
    quietly build/make.log make -C build/test bin/loading
    module=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' 'python3-petsc4py-real?*' |
        sed -n 's/^installed //p' | xargs dpkg-query -L | grep '/petsc4py/__init__.py$')
    echo "PETSc's CG:"
    PYTHONPATH=${module%/petsc4py/*} "$tool" compare -- "${mpirun[@]}" /usr/bin/python3 contrib/petsc/laplacian.py cg 2>"$work/compare.log"
    echo "A program that does not reduce:"
    for try in {1..10}; do
        "$tool" compare -- "${mpirun[@]}" build/test/bin/loading init finalize 2>"$work/compare.log" | tail -n 1
    done
    for try in 1 2; do "${mpirun[@]}" "$tool" tune --output "$work/tuned-$try.conf"; done
    diff "$work"/tuned-{1,2}.conf && echo "Both runs of tune wrote the same rules." || echo "The two runs of tune differ."
}
