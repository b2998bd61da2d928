# Part of .ci/full: the programs of earlier releases, and what those stored. Their builds stay in build-full.
# shellcheck shell=bash disable=SC2154

# need_release VERSION COMMIT: built for this machine's Open MPI.
need_release() {
    released=$work/release-$1
    [[ -x $released/build/prefix/bin/avxplus ]] && return
    mkdir -p "$released" && git -C "$checkout" archive "$2" | tar -x -C "$released"
    quietly "$work/release.log" "$released/contrib/quickstart" build
}

# old_program COMPILER SOURCE [FLAG]...: compiled with that release, and run on the library in $new.
old_program() {
    local old=$released/build/prefix
    "$1" "${@:3}" "$released/$2" "-I$old/include" "-L$old/lib" -lmpix_reduce -o program &&
        LD_LIBRARY_PATH=$old/lib ranks 3 "$old/bin/avxplus" run ./program | sort >before &&
        LD_LIBRARY_PATH=$new/lib ldd program | grep "$new/lib/libmpix_reduce" &&
        LD_LIBRARY_PATH=$new/lib ranks 3 "$new/bin/avxplus" run ./program | sort >after &&
        [[ -s before ]] && diff before after
}

# with_components PREFIX COMMAND...: on three ranks, and with the Python path left alone.
with_components() { ranks 3 "$1/bin/avxplus" run env -u PYTHONPATH "${@:2}"; }

# The release stores its lines, a tuned file and an accumulator. This one is then installed over it.
opens_what_was_stored() (
    export HOME=$PWD/home-${released##*-}
    local tool=$HOME/prefix/bin/avxplus
    mkdir "$HOME" && cd "$HOME" && cp -a "$released/build/prefix" prefix &&
        mpicc "$checkout/examples/allreduce.c" -o allreduce &&
        mpicc "$checkout/test/library/stored.c" -Iprefix/include -Lprefix/lib -lmpix_reduce -o stored &&
        ranks 2 "$tool" tune --output tuned.conf --call allreduce --size 8,256K --least-gain 1e9 &&
        LD_LIBRARY_PATH=prefix/lib ranks 1 ./stored write accumulator && "$tool" enable || return

    rm -rf prefix && cp -a "$new" prefix &&
        ranks 2 "$tool" check | grep -x PASSED &&
        ranks 2 --tune tuned.conf --mca op_avx_report rank0 ./allreduce 2>&1 | grep "tuned to the host" &&
        LD_LIBRARY_PATH=prefix/lib ranks 1 ./stored read accumulator &&
        "$tool" disable && [[ ! -s .openmpi/mca-params.conf ]]
)

part_releases() {
    local outside released new=$PWD/build/prefix checkout=$PWD source
    local client=(venv/bin/python -m mpi4py "$PWD/test/library/python_client.py")
    need git gfortran python3-mpi4py python3-numpy python3-pip python3-setuptools python3-wheel python3-venv
    contrib/quickstart build --enable-werror
    outside=$(mktemp -d)
    cd "$outside" || exit
    need_release 1.1.0 4def383
    for source in exact_sum.c average.c; do verify "1.1.0's $source runs" old_program mpicc examples/$source; done
    # Its test expects weights of a lower rank to be refused, which this release takes.
    sed '/call MPIX_Dot_exact(cube, weights, s,/,+1d' "$released/test/library/exact.F90" >"$released/kept.F90"
    for source in examples/{average,average_f08,conjugate_gradient}.f90 kept.F90; do
        verify "1.1.0's $source runs" old_program mpifort "$source"
    done
    verify "what 1.1.0 stored still opens" opens_what_was_stored
    need_release 1.0.0 c2c1309
    verify "what 1.0.0 stored still opens" opens_what_was_stored
    for source in exact_sum.c average.c; do verify "1.0.0's $source runs" old_program mpicc examples/$source; done
    for source in examples/{average,average_f08,conjugate_gradient}.f90 test/library/exact.F90; do
        # Its test expects mixed kinds to be refused, which this release sums.
        [[ $source != test/* ]] || { sed '/^  call check_refusals/d' "$released/$source" >"$released/kept.F90"; source=kept.F90; }
        verify "1.0.0's $source runs" old_program mpifort "$source"
    done

    git clone -q "file://$checkout" clone
    verify "pip installs from a checkout" pip_install /usr/bin/python3 venv ./clone
    cat pip.times
    rm -rf clone
    verify "that package uses this release's components" with_components "$new" "${client[@]}" arrays numbers exact shared
    verify "its exact sums are right under those of 1.0.0" with_components "$released/build/prefix" "${client[@]}" exact
    verify "and so are its averages" with_components "$released/build/prefix" "${client[@]}" arrays
    rm -rf "$outside"
}
