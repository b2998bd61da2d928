# Tests of what only some hosts offer. Their scripts build the programs, as a user would.
TESTS += host/source.test host/newer-hosts.test host/standard-abi.test
EXTRA_DIST += host/large-counts.test host/large_counts.c host/standard_abi.c host/upgrade

if AVXPLUS_BUILD_COLL
check_LTLIBRARIES += mca_coll_accelerator.la
endif
mca_coll_accelerator_la_SOURCES = host/accelerator.c
mca_coll_accelerator_la_LIBADD = $(AVXPLUS_LIBMPI)
mca_coll_accelerator_la_LDFLAGS = $(mock_flags)
