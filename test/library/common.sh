# Sourced by the tests of libmpix_reduce, in place of tap.sh.
# shellcheck shell=bash disable=SC2034,SC2154
# shellcheck source=test/tap.sh
. "$(dirname "$0")/../tap.sh"

here=$source_root/test/library
export PYTHONPATH=$stage/lib/python${PYTHONPATH:+:$PYTHONPATH} PYTHONDONTWRITEBYTECODE=1
export OPENBLAS_NUM_THREADS=1
library=("-I$stage/include" "-L$stage/lib" "-Wl,-rpath,$stage/lib" -lmpix_reduce)
no_fortran=$([[ $have_fortran_f08 == yes ]] || echo "this host has no Fortran bindings")

# Sets python, or else no_python to the reason.
find_python() {
    local version='import mpi4py.util, numpy.typing; mpi4py.rc.initialize = False
from mpi4py import MPI; print(*MPI.get_vendor()[1], sep=".")'
    no_python=
    # By its whole path, since mpirun puts its own folder first on the ranks' PATH.
    for python in "$(command -v python3)" /usr/bin/python3; do
        [[ $MPICC == "$system_mpicc" && $("$python" -c "$version" 2>/dev/null) == "$ompi_version" ]] && return
    done
    no_python="no Python here has numpy 1.20, and an mpi4py 3.1 for this Open MPI"
}

# Prints a reason to skip, unless that Python has all of the modules.
lacking_modules() {
    local module
    for module; do "$python" -c "import $module" 2>/dev/null || { echo "$module is not installed"; return; }; done
}

# python_serves ROW SCRIPT SCENARIO...: they pass on three ranks, and the report has that row.
python_serves() {
    prints "^all is right" job 3 op_avx_report=rank0 "$python" -m mpi4py "$here/$2" "${@:3}" && grep -qE "$1" "$output"
}

# needs_mpfr NAME: ends the script with one skipped test if MPFR is not installed.
needs_mpfr() {
    "$MPICC" -E -include mpfr.h -x c /dev/null >/dev/null 2>&1 || { skip "$1" "MPFR's headers are not installed"; finish; exit; }
}

# digest_is DIGEST SERVER COMMAND...: every rank prints that digest, and some rank names that server.
digest_is() { prints "^digest $1 by $2\$" "${@:3}" "$bin/exact" same-bits && ! grep ^digest "$output" | grep -v "$1"; }
one_rank_digest() { job 1 "$bin/exact" same-bits | awk '/^digest/ { print $2 }'; }

# Prints a command that runs a program with another flavor on each rank.
make_mixer() {
    cat >"$scratch/mixed" <<END
#!/usr/bin/env bash
flavors=(${native_flavors//$'\n'/ })
OMPI_MCA_op_avx_flavor=\${flavors[OMPI_COMM_WORLD_RANK % \${#flavors[@]}]} exec "\$@"
END
    chmod +x "$scratch/mixed" && echo "$scratch/mixed"
}
