# The order of a sum: determinism, and the algorithms that users pin.
TESTS += order/pinned.test
check_PROGRAMS += bin/field_sums bin/promises

bin_field_sums_SOURCES = order/sums.c
bin_field_sums_LDADD = $(plain_with_mpix)
bin_field_sums_LDFLAGS = -no-install
# It stands in for functions that the components call.
bin_promises_SOURCES = order/promises.c
bin_promises_LDFLAGS = -export-dynamic

if AVXPLUS_BUILD_COLL
check_LTLIBRARIES += mca_coll_rival.la
endif
mca_coll_rival_la_SOURCES = order/rival.c
mca_coll_rival_la_LIBADD = $(AVXPLUS_LIBMPI)
mca_coll_rival_la_LDFLAGS = $(mock_flags)
