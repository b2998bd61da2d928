# Sourced by .ci/run and .ci/full: runs steps and counts what passed.
# shellcheck shell=bash
# shellcheck source=contrib/packages.sh
. contrib/packages.sh
allow_mpirun_as_root
passed=0 failed=0 skipped=0

# count NAME STATUS SECONDS LOG: if the step ran test scripts, each of their tests counts.
count() {
    local failures verdict=passed
    failures=$(grep -cE '^(FAIL|ERROR): ' "$4")
    passed=$((passed + $(grep -c '^PASS: ' "$4")))
    failed=$((failed + failures))
    skipped=$((skipped + $(grep -c '^SKIP: ' "$4")))
    if [[ $2 == 0 && $failures == 0 ]]; then passed=$((passed + 1)); else failed=$((failed + 1)) verdict=FAILED; fi
    echo "-- $1: $verdict in $3 s"
    rm -f "$4"
}

# step NAME COMMAND...: the command runs under set -e.
step() {
    local log start=$SECONDS
    say "$1"
    log=$(mktemp)
    (set -e; "${@:2}") 2>&1 </dev/null | tee "$log"
    count "$1" "${PIPESTATUS[0]}" $((SECONDS - start)) "$log"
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
    make -s -C "$1/test" -j "$(nproc)" check "${only[@]}" || { show_failures "$1"; false; }
}

# build_sanitized FOLDER [CONFIGURE OPTION]...
build_sanitized() {
    local flags="-fsanitize=address,undefined -fno-sanitize-recover=all"
    build_in "$1" "CFLAGS=-O1 -g1 $flags" "LDFLAGS=$flags" "${@:2}"
}

# The host leaks, so leaks are left to valgrind. The sanitizers' own code would fail selection.test.
test_sanitized() { ASAN_OPTIONS=detect_leaks=0 run_tests "$1" memory/sanitized.test; }

show_failures() { grep -h -B 30 '^not ok' "$1/test/test-suite.log" | sed 's/^/    /'; }

conclude() {
    echo
    echo "$passed passed, $failed failed, $skipped skipped"
    ((failed == 0))
}
