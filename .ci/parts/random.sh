# Part of .ci/full: the random program at length. AVXPLUS_TEST_SEED chooses other programs.
# shellcheck shell=bash

part_random() {
    contrib/quickstart build --enable-werror
    run_tests build coll/random.test
}
