# The longest come first, so that a parallel run ends on all cores together. The folders add the rest.
TESTS = \
    datatype/kernels.test coll/collectives.test coll/large.test user-ops/sweep.test extensions/extensions.test \
    memory/valgrind.test coll/stress.test memory/shared-memory.test order/promises.test datatype/selection.test
TEST_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/config/tap-driver.sh

check_PROGRAMS =
check_LTLIBRARIES =
EXTRA_PROGRAMS =
EXTRA_DIST = $(TESTS) tap.sh

verify = $(top_builddir)/ompi/tools/verify
op_avx = $(top_builddir)/ompi/mca/op/avx
built_flavors = $(op_avx)/libop_avx_kernels.la $(op_avx)/libop_avx_cpu.la
sweep = datatype/console.h datatype/flush.h datatype/sweep.c datatype/sweep.h datatype/sweep_options.c

AM_CFLAGS += -frounding-math
LDADD = libwatched.la libplain.la $(verify)/libharness.la
# A plain MPI program links none of the probe, so that it runs on stock Open MPI and on any release.
plain = libplain.la $(AVXPLUS_LIBMPI)
plain_with_mpix = libplain.la $(top_builddir)/ompi/mpiext/reduce/libmpix_reduce.la $(AVXPLUS_LIBMPI) -lm
# Without -rpath, libtool would make an archive of a mock component.
mock_flags = -module -avoid-version -rpath '$(abs_builddir)'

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

include common/Makefile.inc
include datatype/Makefile.inc
include coll/Makefile.inc
include requests/Makefile.inc
include user-ops/Makefile.inc
include order/Makefile.inc
include extensions/Makefile.inc
include startup/Makefile.inc
include guest/Makefile.inc
include memory/Makefile.inc
include host/Makefile.inc
include cluster/Makefile.inc
include library/Makefile.inc
include sim/Makefile.inc
include report/Makefile.inc
include tool/Makefile.inc
include bench/Makefile.inc
include torch/Makefile.inc
