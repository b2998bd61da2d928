# The longest come first, so that a parallel run ends on all cores together.
TESTS = \
    datatype/kernels.test coll/collectives.test coll/large.test coll/requests.test coll/extensions.test \
    memory.test coll/stress.test coll/shared-memory.test coll/promises.test datatype/selection.test \
    coll/clients.test tool.test report/report.test checks.test
TEST_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/config/tap-driver.sh

check_PROGRAMS = \
    bin/binary128 bin/collectives bin/cpu_decoder bin/device bin/extensions bin/huge bin/kernels \
    bin/known_faults bin/mistakes bin/promises bin/random bin/reduce_local bin/report bin/requests \
    bin/shared_memory bin/stress bin/user_ops
EXTRA_PROGRAMS = bin/binary128_static bin/kernels_static
verify = $(top_builddir)/ompi/tools/verify
LDADD = $(verify)/libharness.la
AM_CFLAGS += -frounding-math

op_avx = $(top_builddir)/ompi/mca/op/avx
sweep = datatype/console.h datatype/flush.h datatype/sweep.c datatype/sweep.h datatype/sweep_options.c

bin_binary128_SOURCES = datatype/binary128.c datatype/console.h
bin_binary128_LDADD = $(bin_kernels_LDADD)
bin_binary128_static_SOURCES = $(bin_binary128_SOURCES)
bin_binary128_static_LDADD = $(bin_kernels_LDADD)
bin_binary128_static_LDFLAGS = -all-static
bin_cpu_decoder_SOURCES = datatype/cpu_decoder.c
bin_cpu_decoder_LDADD = $(op_avx)/libop_avx_cpu.la
bin_huge_SOURCES = datatype/huge.c
bin_kernels_SOURCES = datatype/kernels.c $(sweep)
built_flavors = $(op_avx)/libop_avx_kernels.la $(op_avx)/libop_avx_cpu.la
bin_kernels_LDADD = $(verify)/libreference.la $(built_flavors)
bin_kernels_static_SOURCES = $(bin_kernels_SOURCES)
bin_kernels_static_LDADD = $(bin_kernels_LDADD)
bin_kernels_static_LDFLAGS = -all-static
bin_report_SOURCES = report/known_calls.c
bin_report_LDADD = $(top_builddir)/ompi/mpiext/reduce/libmpix_reduce.la $(AVXPLUS_LIBMPI)
bin_report_LDFLAGS = -no-install
bin_known_faults_SOURCES = datatype/known_faults.c
bin_reduce_local_SOURCES = datatype/reduce_local.c $(sweep)

constructors = coll/constructors.c coll/constructors.h
scenarios = coll/call.c coll/call.h coll/expect.h coll/segments.h $(constructors)

bin_collectives_SOURCES = coll/collectives.c $(constructors)
bin_extensions_SOURCES = coll/extensions.c $(scenarios)
bin_mistakes_SOURCES = coll/mistakes.c $(scenarios)
bin_random_SOURCES = coll/random.c $(constructors)
bin_requests_SOURCES = coll/requests.c $(scenarios)
bin_stress_SOURCES = coll/stress.c $(scenarios)
bin_user_ops_SOURCES = coll/user_ops.c $(scenarios)
# These stand in for functions that the components call.
bin_device_SOURCES = coll/device.c $(scenarios)
bin_device_LDFLAGS = -export-dynamic
bin_promises_SOURCES = coll/promises.c $(scenarios)
bin_promises_LDFLAGS = -export-dynamic
bin_shared_memory_SOURCES = coll/shared_memory.c $(scenarios)
bin_shared_memory_LDFLAGS = -export-dynamic

# Without -rpath, libtool would make an archive of it.
check_LTLIBRARIES =
if AVXPLUS_BUILD_COLL
check_LTLIBRARIES += mca_coll_rival.la
endif
mca_coll_rival_la_SOURCES = coll/rival.c
mca_coll_rival_la_LIBADD = $(AVXPLUS_LIBMPI)
mca_coll_rival_la_LDFLAGS = -module -avoid-version -rpath '$(abs_builddir)'

# The tests run what an installation holds.
stage = $(abs_builddir)/stage
check_DATA = settings.sh install-stage
.PHONY: install-stage
install-stage:
	$(AM_V_GEN)$(MAKE) $(AM_MAKEFLAGS) -C $(top_builddir) install DESTDIR= prefix='$(stage)' \
	    bindir='$(stage)/bin' libdir='$(stage)/lib' includedir='$(stage)/include' \
	    datadir='$(stage)/share' datarootdir='$(stage)/share' docdir='$(stage)/share/doc' \
	    mandir='$(stage)/share/man' >stage.log 2>&1 || { cat stage.log; exit 1; }

clean-local:
	rm -rf stage stage.log $(EXTRA_PROGRAMS)

EXTRA_DIST = $(TESTS) report/verify.py sanitized.test tap.sh hosts.sh private-shm.sh \
    coll/client.F90 coll/client.py coll/placed \
    coll/two-hosts.test coll/three-hosts.test coll/full-node.test coll/random.test datatype/huge.test datatype/in-bochs

include datatype/Makefile.inc
include host/Makefile.inc
include library/Makefile.inc
include sim/Makefile.inc

TESTS += $(field_tests)
include tool/Makefile.inc
include field/Makefile.inc
include torch/Makefile.inc
include cluster/Makefile.inc
