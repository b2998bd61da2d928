# Sourced by the tests of mpix_torch, in place of tap.sh. `.ci/full torch` puts a python3 on the path
# that has PyTorch.
# shellcheck shell=bash disable=SC2034,SC2154
# shellcheck source=test/tap.sh
. "$(dirname "$0")/../tap.sh"

here=$source_root/test/torch
python=$(command -v python3)
export OMP_NUM_THREADS=1
"$python" -c 'from importlib.metadata import version; print("# PyTorch", version("torch"))' || exit

# served PATH CALLS LAUNCHER RANKS [NAME=VALUE]... SCRIPT [SCENARIO]...: it passes, each of those calls
# took that path, and no reduction went to the host.
served() {
    local path=$1 calls=$2 launcher=("$3" "$4" "op_avx_report_file=$scratch/report.json")
    shift 4
    while [[ $1 == *=* ]]; do
        launcher+=("$1")
        shift
    done
    rm -f "$scratch/report.json"
    prints "^all is right, with the" "${launcher[@]}" "$python" "$here/$1" "${@:2}" &&
        "$python" "$here/served.py" "$scratch/report.json" "$path" "$calls"
}
every_reduction=Iallreduce,Ireduce,Ireduce_scatter,Ireduce_scatter_block
training_reductions=Iallreduce,Ireduce_scatter_block
