# Sourced by .ci/full: remembers which parts have passed, and on which sources.
# shellcheck shell=bash disable=SC2154

records=$kept/passed

# Of the product, and of the file that defines the part. The manual and the tests are no part of the product.
fingerprint() {
    local own
    own=$(grep -l "^part_$1()" .ci/parts/*.sh)
    { git ls-files -z -- ':!*.md' ':!docs' ':!man' ':!test' ':!.ci' && printf '%s\0' "$own"; } |
        xargs -0 sha256sum 2>&1 | sha256sum | cut -d' ' -f1
}

# record_of PART: fails unless it has passed on the present sources.
record_of() { [[ -f $records/$1 ]] && sed -n "s/^$(fingerprint "$1") //p" "$records/$1" | grep .; }

# A part that only skipped has not passed. Its step counts as one test.
run_and_record() {
    local sources start=$SECONDS old_passed=$passed old_failed=$failed old_skipped=$skipped tests skips
    sources=$(fingerprint "$1")
    mkdir -p "$records" && rm -f "$records/$1"
    step "$1" "part_$1"
    tests=$((passed - old_passed)) skips=$((skipped - old_skipped))
    if ((failed == old_failed && (tests > 1 || skips == 0))); then
        echo "$sources $tests passed, $skips skipped, in $((SECONDS - start)) s" >"$records/$1"
    fi
}
