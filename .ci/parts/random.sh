# Part of .ci/full: the random program and test/sim at length. AVXPLUS_TEST_SEED chooses other programs.
# shellcheck shell=bash

part_random() {
    contrib/quickstart build --enable-werror
    AVXPLUS_TEST_SIM_LENGTH=10 run_tests build coll/random.test sim/sim.test
}
