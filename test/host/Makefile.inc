# Tests of what only some hosts offer. Their scripts build the programs, as a user would.
TESTS += host/standard-abi.test
EXTRA_DIST += host/large-counts.test host/large_counts.c host/standard_abi.c host/upgrade
