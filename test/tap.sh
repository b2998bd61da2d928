# Sourced by every test script, from the test folder of the build. The scripts print TAP, and
# must end with `finish`.
# shellcheck shell=bash disable=SC2034,SC2154
set -uo pipefail
# shellcheck source=/dev/null
. ./settings.sh
: "${source_root:?}" "${built_flavors:?}" "${have_fortran_f08:?}" "${host_has_avxplus:?}"

bin=$build_root/test/bin
stage=$build_root/test/stage
tool=${AVXPLUS_TEST_TOOL:-$stage/bin/avxplus}
seed=${AVXPLUS_TEST_SEED:-1}
export AVXPLUS_TEST_TIMEOUT=${AVXPLUS_TEST_TIMEOUT:-300}
scratch=$(mktemp -d)
output=$scratch/output
tests=0
aside=()
trap 'rm -rf "$scratch"' EXIT

# shellcheck disable=SC2163
for setting in $WRAPPER_ENV; do export "$setting"; done
# A Python's mpi4py is for this one, even if our host is of the same release.
system_mpicc=$(command -v mpicc)
# The tool speaks of the Open MPI that comes first on the PATH.
[[ $(command -v ompi_info) -ef $OMPI_INFO ]] || PATH=${OMPI_INFO%/*}:$PATH

# Jobs stay on this machine, and the user's own settings stay out of them.
unset "${!OMPI_MCA_@}"
if [[ $ompi_version == 4* ]]; then shared_memory=vader; else shared_memory=sm; fi
export HOME=$scratch TMPDIR=$scratch OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,$shared_memory OMPI_MCA_btl_tcp_if_include=lo \
    OMPI_MCA_odls_base_sigkill_timeout=0

# Debian 11's 4.1.0 makes some windows only with osc/pt2pt, which Debian leaves out, and its UCX wants an RDMA device.
[[ $ompi_version != 4.1.0 ]] || export OMPI_MCA_osc=^ucx UCX_SOCKADDR_CM_ENABLE=n

# Scripts run side by side, so a rank that waits must not keep its core.
export OMPI_MCA_mpi_yield_when_idle=1
binding=(--bind-to none)

# For jobs whose threads send at once. Open MPI 6's btl/sm numbers a fast box's messages outside
# its lock, which hangs them with or without avxplus.
threaded=()
[[ $ompi_version != 6* ]] || threaded=(btl_sm_fbox_max=0)

# report NAME STATUS LOG
report() {
    tr -d '\0' <"$3" | awk '{ print "  " $0 }'
    if [[ $2 == 0 ]]; then echo "ok $((++tests)) - $1"; else echo "not ok $((++tests)) - $1"; fi
}

# check NAME COMMAND...: one test. Its output goes to the log. To run only some tests of a script,
# set AVXPLUS_TEST_ONLY to a pattern for their names.
is_chosen() { [[ $1 =~ ${AVXPLUS_TEST_ONLY:-.} ]]; }
check() {
    is_chosen "$1" || return 0
    local start=$SECONDS status=0
    "${@:2}" >"$scratch/log" 2>&1 </dev/null || status=$?
    echo "took $((SECONDS - start)) s" >>"$scratch/log"
    report "$1" $status "$scratch/log"
}

# As check, in the background, for a command that only computes; `finish` reports it. It runs at low
# priority, or every yield of a waiting rank would hand it a whole time slice.
check_aside() {
    is_chosen "$1" || return 0
    local file=$scratch/aside.${#aside[@]}
    aside+=("$1")
    (
        renice -n 19 -p $BASHPID >/dev/null
        output=$file.output "${@:2}" >"$file.log" 2>&1 </dev/null
        echo $? >"$file.status"
    ) &
}

# Prints the plan. A script that exits before this has none, and so fails.
finish() {
    local i
    wait
    for i in "${!aside[@]}"; do
        report "${aside[i]}" "$(cat "$scratch/aside.$i.status")" "$scratch/aside.$i.log"
    done
    echo "1..$tests"
}

skip() { echo "ok $((++tests)) - $1 # SKIP $2"; }

# check_unless REASON NAME COMMAND...: skips if there is a reason.
check_unless() { if [[ $1 ]]; then skip "$2" "$1"; else check "${@:2}"; fi; }

# Without AVXPLUS_TEST_FULL=1, sweeps take one in `thin` of their cases, and the longest tests skip.
if [[ ${AVXPLUS_TEST_FULL-} ]]; then thin=1 too_long=; else thin=4 too_long="AVXPLUS_TEST_FULL=1 runs it"; fi

lacking() { command -v "$1" >/dev/null || echo "$1 is not installed"; }
lacking_qemu() {
    command -v qemu-x86_64 >/dev/null || { echo "qemu-x86_64 is not installed"; return; }
    qemu-x86_64 --version | awk 'NR == 1 && $3 + 0 < 7.2 { print "qemu emulates AVX only from 7.2 on" }'
}
no_coll=$([[ $have_coll == yes ]] || echo "the coll components are not built")
fused=$have_coll
reductions=allreduce,reduce,reduce_scatter,reduce_scatter_block,scan,exscan

# needs_coll NAME: ends the script with one skipped test if there are no coll components.
needs_coll() { [[ ! $no_coll ]] || { skip "$1" "$no_coll"; finish; exit; }; }

# A script may put a command around the launcher.
around=()
launch() { "${around[@]}" timeout -k 5 "$AVXPLUS_TEST_TIMEOUT" "$MPIRUN" --oversubscribe "${binding[@]}" "$@"; }

# job RANKS [NAME=VALUE]... PROGRAM...: with avxplus loaded, and those MCA parameters.
job() {
    local ranks=$1 options=()
    shift
    while [[ $1 == *=* ]]; do
        options+=(--mca "${1%%=*}" "${1#*=}")
        shift
    done
    launch -n "$ranks" "${options[@]}" "$tool" run "$@"
}

# The same without avxplus, which can only be switched off where it is part of the host.
stock_job() {
    if [[ $host_has_kernels == yes ]]; then job "$1" mpi_avxplus_enable=0 "${@:2}"; else launch -n "$@"; fi
}

# These run a command and keep what it printed in $output.
succeeds() { "$@" 2>&1 | tr -d '\0' | tee "$output"; }
prints() { succeeds "${@:2}" && grep -qE -e "$1" "$output"; }
silently() { succeeds "$@" && [[ ! -s $output ]]; }
says_once() { prints "$@" && [[ $(grep -cE -e "$1" "$output") == 1 ]]; }

# It ends by itself, with an error. A status of 124 tells of the time limit, and one above 128 of a signal. The
# launcher gives only the first rank's, so another's crash shows in the output alone.
fails() {
    succeeds "$@"
    local status=$?
    ((status > 0 && status != 124 && status <= 128)) && ! grep -E "Process received signal|exited on signal" "$output"
}
fails_with() { fails "${@:2}" && grep -qE -e "$1" "$output"; }

# The launcher ends the job, because a rank has killed itself. Its time limit would give the same status.
is_killed() {
    local start=$SECONDS
    ! succeeds "$@" && ((SECONDS - start < AVXPLUS_TEST_TIMEOUT)) && grep -q "signal 9" "$output" &&
        ! grep "Process received signal" "$output"
}

# same_bits LAUNCHER RANKS [WRAPPER]...: with shared memory to spare, too little for long calls, and none.
same_bits() {
    local run digests=()
    for run in 4194304:fused 65536:any 0:ordered; do
        prints '^digest' "$1" "$2" "coll_fused_memory=${run%:*}" "${@:3}" "$bin/promises" digest "${run#*:}" || return
        digests+=("$(grep '^digest' "$output")")
    done
    [[ ${digests[0]} == "${digests[1]}" && ${digests[0]} == "${digests[2]}" ]]
}

native_flavors=$("$bin/kernels")
runs_natively() { grep -qx "$1" <<<"$native_flavors"; }
best_flavor=$(tail -n 1 <<<"$native_flavors")
