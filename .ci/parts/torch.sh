# Part of .ci/full: the Python module with torch tensors, and with ml_dtypes' bfloat16.
# shellcheck shell=bash disable=SC2154

# Debian 12 has no ml_dtypes. conda-forge's goes alone on the path of Debian's Python.
fetch_ml_dtypes() {
    local version prefix=$work/ml-dtypes
    version=$(/usr/bin/python3 -c 'import sys; print(*sys.version_info[:2], sep=".")')
    [[ -d $prefix ]] || quietly "$work/ml-dtypes.log" micromamba create -y -p "$prefix" -c conda-forge "python=$version" ml_dtypes
    mkdir -p "$prefix/alone"
    ln -sfn "$prefix/lib/python$version/site-packages/ml_dtypes" "$prefix/alone/ml_dtypes"
    export PYTHONPATH=$prefix/alone
}

part_torch() {
    need python3-torch python3-mpi4py python3-numpy
    if command -v micromamba >/dev/null; then fetch_ml_dtypes; fi
    contrib/quickstart build --enable-werror
    AVXPLUS_TEST_TORCH=1 run_tests build library/python.test
}
