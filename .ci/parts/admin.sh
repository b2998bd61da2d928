# Parts of .ci/full: what an admin does with the avxplus command.
# shellcheck shell=bash disable=SC2154

# The manual's steps on 4.1 and 5.0, and a user's "enable" in the jobs of another Open MPI.
part_admin() {
    contrib/quickstart build --enable-werror
    make -s -C build/test check TESTS="tool/manual.test bench/bench.test tool/tune.test tool/enable.test" || { show_failures build; false; }
    prepare_chroot trixie
    in_chroot trixie "cd /avxplus && contrib/quickstart build --enable-werror
        make -s -C build/test check TESTS=tool/manual.test" || { show_failures "$kept/trixie/avxplus/build"; false; }
    has_everything "$kept/trixie/avxplus/build"
    has_micromamba || return 0
    need_conda 5.0.7
    test/host/upgrade is-left-alone "$PWD/build/prefix" "$kept/conda-5.0.7"
}

# The verdicts of compare and tune, which need a quiet machine with a core for each of 2 ranks.
part_verdicts() {
    local tool=$PWD/build/prefix/bin/avxplus mpirun=(mpirun -n 2 --oversubscribe) status=0
    need python3-petsc4py-real
    contrib/quickstart build --enable-werror
    quietly build/make.log make -C build/test bin/loading
    compare_finds_gain || status=1
    compare_finds_nothing || status=1
    tune_repeats || status=1
    return $status
}

compare_finds_gain() {
    local module
    module=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' 'python3-petsc4py-real?*' |
        sed -n 's/^installed //p' | xargs dpkg-query -L | grep '/petsc4py/__init__.py$')
    echo "PETSc's CG must be faster:"
    PYTHONPATH=${module%/petsc4py/*} "$tool" compare -- "${mpirun[@]}" /usr/bin/python3 contrib/petsc/laplacian.py cg \
        2>"$work/compare.log" | tee "$work/verdicts"
    grep -q "^With avxplus the job is faster" "$work/verdicts"
}

compare_finds_nothing() {
    echo "A program that does not reduce must show no difference, in 9 of 10 tries:"
    for _ in {1..10}; do
        "$tool" compare -- "${mpirun[@]}" build/test/bin/loading init finalize 2>"$work/compare.log" | tail -n 1
    done | tee "$work/verdicts"
    (($(grep -c "^No measurable difference" "$work/verdicts") >= 9))
}

tune_repeats() {
    local try
    echo "Two runs of tune must write the same rules:"
    for try in 1 2; do "${mpirun[@]}" "$tool" tune --output "$work/tuned-$try.conf" || return; done
    diff "$work"/tuned-{1,2}.conf
}
