# Sourced by .ci/run and .ci/full: the Python packages after `pip install .`, with no components.
# shellcheck shell=bash disable=SC2154

# printed PATTERN: the first command of docs/pytorch.md that starts so, without its comment.
printed() { grep -m 1 -E "^$1" docs/pytorch.md | sed 's/ *#.*//'; }

# trains COMMAND: the loss falls, and both ranks end with the same weights.
trains() {
    timeout -k 5 300 bash -c "$1" | tee trained
    [[ $(grep ^weights trained | uniq -c | awk '{ print $1 }') == 2 ]] &&
        awk '/^step/ { first = first ? first : $4; last = $4 } END { exit !(last < first / 2) }' trained
}

# follow_manual MPI: in a new environment and a copy of the checkout, where it leaves the shell. The
# environment has setuptools, so pip is told to need no index.
follow_manual() {
    local packages
    conda=$kept/pip-$1
    read -r -a packages < <(printed "conda create" | sed "s/.* conda-forge //; s/mpich/$1/")
    rm -rf "$conda" "$conda-source"
    conda_create "$conda" "${packages[@]}"
    copy_checkout "$conda-source"
    cd "$conda-source" || exit
    PATH=$conda/bin:$PATH
    export PIP_NO_INDEX=1 PIP_NO_BUILD_ISOLATION=0 OMP_NUM_THREADS=1 # the second switches isolation off
    export TMPDIR=$PWD/scratch
    mkdir "$TMPDIR"
    verify "$1: pip installs" bash -c "$(printed "pip install")"
    verify "$1: the example trains" trains "$(printed "mpirun -n 2 python")"
}

# passes RANKS SCRIPT [SCENARIO]...
passes() { ranks "$1" python -m mpi4py "test/$2" "${@:3}" | tee passed && grep -q "^all is right" passed; }

# test_pip_alone MPI: after follow_manual.
test_pip_alone() {
    conda_install "$conda" "${array_packages[@]}"
    verify "$1: the example of exact sums" ranks 2 python examples/exact_sum.py
    verify "$1: arrays, numbers and exact sums" passes 3 library/python_client.py arrays numbers requests exact bfloat16
    verify "$1: Python's answers" passes 3 library/python_answers.py mixed user_op large_ints bools layouts
    verify "$1: each op's definition" passes 3 library/python_definitions.py integers floats bfloat16
    verify "$1: masks, names, units and dtypes" passes 3 library/python_meanings.py \
        numpy_masks astropy_arrays pint_quantities named_dimensions exact_dtypes accumulators float8 \
        torch_tensors torch_float8
    verify "$1: ranks that disagree" passes 3 library/python_disagreements.py \
        arrays exact_sums rank_without_data among_other_calls
    verify "$1: every call of PyTorch's" passes 3 torch/calls.py
    verify "$1: training" passes 2 torch/training.py
    verify "$1: futures, idling and time limits" passes 2 torch/waiting.py
    verify "$1: an error status ends the job" ends_with 7 ranks 2 python test/torch/endings.py exit_beside_thread
}

ends_with() {
    "${@:2}"
    [[ $? == "$1" ]]
}
