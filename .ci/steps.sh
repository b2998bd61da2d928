# Sourced by .ci/run and .ci/full: runs steps and counts what passed.
# shellcheck shell=bash
# shellcheck source=contrib/packages.sh
. contrib/packages.sh
allow_mpirun_as_root
passed=0 failed=0 skipped=0

# step NAME COMMAND...: the command runs under set -e. If it runs test scripts, each of their tests counts.
step() {
    local log status start=$SECONDS
    say "$1"
    log=$(mktemp)
    (set -e; "${@:2}") 2>&1 </dev/null | tee "$log"
    status=${PIPESTATUS[0]}
    passed=$((passed + $(grep -c '^PASS: ' "$log")))
    failed=$((failed + $(grep -cE '^(FAIL|ERROR): ' "$log")))
    skipped=$((skipped + $(grep -c '^SKIP: ' "$log")))
    rm -f "$log"
    if ((status == 0)); then passed=$((passed + 1)); else failed=$((failed + 1)); fi
    echo "-- $1: $( ((status == 0)) && echo passed || echo FAILED) in $((SECONDS - start)) s"
}

# build_in FOLDER [CONFIGURE OPTION]...: a fresh build of this checkout, test programs included.
build_in() {
    local source=$PWD
    [[ -x configure ]] || ./autogen.pl >/dev/null 2>&1
    rm -rf "$1" && mkdir -p "$1"
    (
        cd "$1" || exit
        quietly configure.log "$source/configure" --enable-werror "--prefix=$PWD/prefix" "${@:2}"
        sed -n '/^avxplus /,$p' configure.log
        quietly make.log make -j "$(nproc)"
        quietly make.log make -j "$(nproc)" -C test check TESTS=
    )
}

# run_tests FOLDER [SCRIPT]...: all of them if none is named.
run_tests() {
    local only=()
    (($# == 1)) || only=("TESTS=${*:2}")
    make -s -C "$1/test" check "${only[@]}" || { show_failures "$1"; false; }
}

show_failures() { grep -h -B 30 '^not ok' "$1/test/test-suite.log" | sed 's/^/    /'; }

conclude() {
    echo
    echo "$passed passed, $failed failed, $skipped skipped"
    ((failed == 0))
}
