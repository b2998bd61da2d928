# What users met in the field, as plain MPI programs.
field_tests = field/guest.test field/mismatch.test field/order.test field/user-ops.test field/newer-hosts.test \
    field/communicators.test field/memory.test
check_PROGRAMS += bin/field_buffers bin/field_communicators bin/field_failures bin/field_guest \
    bin/field_messages bin/field_start bin/field_starving bin/field_sums bin/field_user_ops \
    bin/field_user_types
EXTRA_DIST += $(field_tests) field/common.sh field/hosts.test field/large-vectors.test field/start.test \
    field/transports.test

check_LTLIBRARIES += libfield.la
libfield_la_SOURCES = field/reduction.c field/reduction.h field/scenario.c field/scenario.h
field_libraries = libfield.la $(top_builddir)/ompi/mpiext/reduce/libmpix_reduce.la $(AVXPLUS_LIBMPI) -lm

bin_field_buffers_SOURCES = field/buffers.c
bin_field_buffers_LDADD = libfield.la $(AVXPLUS_LIBMPI)
bin_field_communicators_SOURCES = field/communicators.c
bin_field_communicators_LDADD = libfield.la $(AVXPLUS_LIBMPI)
bin_field_failures_SOURCES = field/failures.c
bin_field_failures_LDADD = $(field_libraries)
bin_field_failures_LDFLAGS = -no-install
bin_field_guest_SOURCES = field/guest.c
bin_field_guest_LDADD = libfield.la $(AVXPLUS_LIBMPI)
bin_field_messages_SOURCES = field/messages.c
bin_field_messages_LDADD = libfield.la $(AVXPLUS_LIBMPI)
bin_field_start_SOURCES = field/start.c
bin_field_start_LDADD = libfield.la $(AVXPLUS_LIBMPI)
# It stands in for malloc.
bin_field_starving_SOURCES = field/starving.c
bin_field_starving_LDADD = $(field_libraries)
bin_field_starving_LDFLAGS = -no-install -export-dynamic
bin_field_sums_SOURCES = field/sums.c
bin_field_sums_LDADD = $(field_libraries)
bin_field_sums_LDFLAGS = -no-install
bin_field_user_ops_SOURCES = field/user_ops.c
bin_field_user_ops_LDADD = libfield.la $(AVXPLUS_LIBMPI)
bin_field_user_types_SOURCES = field/user_types.c
bin_field_user_types_LDADD = libfield.la $(AVXPLUS_LIBMPI)

if AVXPLUS_BUILD_COLL
check_LTLIBRARIES += mca_coll_accelerator.la
endif
mca_coll_accelerator_la_SOURCES = field/accelerator.c
mca_coll_accelerator_la_LIBADD = $(AVXPLUS_LIBMPI)
mca_coll_accelerator_la_LDFLAGS = -module -avoid-version -rpath '$(abs_builddir)'
