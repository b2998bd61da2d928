TESTS += datatype/pairs.test
check_PROGRAMS += bin/pairs
EXTRA_PROGRAMS += bin/pairs_static

bin_pairs_SOURCES = datatype/pairs.c $(sweep)
bin_pairs_LDADD = $(bin_kernels_LDADD)
bin_pairs_static_SOURCES = $(bin_pairs_SOURCES)
bin_pairs_static_LDADD = $(bin_kernels_LDADD)
bin_pairs_static_LDFLAGS = -all-static
