TESTS += datatype/pairs.test
check_PROGRAMS += bin/pairs
EXTRA_PROGRAMS += bin/pairs_static

bin_pairs_SOURCES = datatype/pairs.c $(sweep)
bin_pairs_LDADD = $(bin_kernels_LDADD)
bin_pairs_static_SOURCES = $(bin_pairs_SOURCES)
bin_pairs_static_LDADD = $(bin_kernels_LDADD)
bin_pairs_static_LDFLAGS = -all-static

# For `.ci/full arm`.
EXTRA_PROGRAMS += bin/kernel_addresses
EXTRA_DIST += datatype/arm.test datatype/model_neon.py
bin_kernel_addresses_SOURCES = datatype/kernel_addresses.c
