# Sourced by .ci/run. tidy needs the build in build/.
# shellcheck shell=bash

sources() { git ls-files "$@"; }
scripts() { git grep -lE '^(#!/usr/bin/env bash|#!/bin/sh|# shellcheck shell=)'; }

tidy() {
    local flags
    flags=$(make -s -C build/test --eval "flags: ; @echo \$(AM_CPPFLAGS)" top_srcdir=. flags)
    read -r -a flags <<<"$flags -DHAVE_CONFIG_H -Ibuild -Iompi/mpiext/reduce -DAVXPLUS_BINDIR=\"\" -DAVXPLUS_COMPONENT_DIR=\"\""
    sources '*.c' | xargs -P "$(nproc)" -I {} clang-tidy --quiet {} -- "${flags[@]}" 2> >(grep -v 'warnings\? generated' >&2) || return
    if [[ $(uname -m) == x86_64 ]]; then
        printf '%s\n' -mavx "-mavx2 -mf16c" "-march=skylake-avx512" |
            xargs -P "$(nproc)" -L 1 clang-tidy --quiet ompi/mca/op/avx/op_avx_functions.c -- -I. -Wall -Wextra
    fi
}

format() { sources '*.c' '*.h' | xargs clang-format --dry-run --Werror; }
shell() { scripts | xargs shellcheck -x; }
python_style() { sources '*.py' | xargs /usr/bin/python3 -m flake8; }
python_types() { sources '*.py' ':!test' | xargs /usr/bin/python3 -m mypy --strict --ignore-missing-imports --cache-dir build/mypy; }
