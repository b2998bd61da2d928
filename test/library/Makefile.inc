# Tests of libmpix_reduce: exact sums, shared buffers and the Python module.
TESTS += library/handles.test
check_PROGRAMS += bin/handles
EXTRA_DIST += library/common.sh library/late_callback.py

bin_handles_SOURCES = library/handles.c
