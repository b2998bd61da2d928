# What users met in the field, as plain MPI programs.
field_tests = field/guest.test field/mismatch.test field/order.test field/user-ops.test field/newer-hosts.test
check_PROGRAMS += bin/field_failures bin/field_guest bin/field_sums bin/field_user_ops
EXTRA_DIST += $(field_tests) field/common.sh field/hosts.test

check_LTLIBRARIES += libfield.la
libfield_la_SOURCES = field/reduction.c field/reduction.h field/scenario.c field/scenario.h
field_libraries = libfield.la $(top_builddir)/ompi/mpiext/reduce/libmpix_reduce.la $(AVXPLUS_LIBMPI) -lm

bin_field_failures_SOURCES = field/failures.c
bin_field_failures_LDADD = $(field_libraries)
bin_field_failures_LDFLAGS = -no-install
bin_field_guest_SOURCES = field/guest.c
bin_field_guest_LDADD = libfield.la $(AVXPLUS_LIBMPI)
bin_field_sums_SOURCES = field/sums.c
bin_field_sums_LDADD = $(field_libraries)
bin_field_sums_LDFLAGS = -no-install
bin_field_user_ops_SOURCES = field/user_ops.c
bin_field_user_ops_LDADD = libfield.la $(AVXPLUS_LIBMPI)

if AVXPLUS_BUILD_COLL
check_LTLIBRARIES += mca_coll_accelerator.la
endif
mca_coll_accelerator_la_SOURCES = field/accelerator.c
mca_coll_accelerator_la_LIBADD = $(AVXPLUS_LIBMPI)
mca_coll_accelerator_la_LDFLAGS = -module -avoid-version -rpath '$(abs_builddir)'
