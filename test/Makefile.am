TESTS = \
    datatype/kernels.test datatype/selection.test coll/collectives.test coll/extensions.test \
    coll/stress.test coll/clients.test memory.test tool.test
TEST_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/config/tap-driver.sh

check_PROGRAMS = \
    bin/binary128 bin/collectives bin/cpu_decoder bin/device bin/extensions bin/huge bin/kernels \
    bin/known_faults bin/reduce_local bin/stress
EXTRA_PROGRAMS = bin/binary128_static bin/kernels_static
verify = $(top_builddir)/ompi/avxplus/verify
LDADD = $(verify)/libharness.la
AM_CFLAGS += -frounding-math

op_avx = $(top_builddir)/ompi/mca/op/avx
sweep = datatype/console.h datatype/sweep.c datatype/sweep.h

bin_binary128_SOURCES = datatype/binary128.c datatype/console.h
bin_binary128_LDADD = $(bin_kernels_LDADD)
bin_binary128_static_SOURCES = $(bin_binary128_SOURCES)
bin_binary128_static_LDADD = $(bin_kernels_LDADD)
bin_binary128_static_LDFLAGS = -all-static
bin_cpu_decoder_SOURCES = datatype/cpu_decoder.c
bin_cpu_decoder_LDADD = $(op_avx)/libop_avx_cpu.la
bin_huge_SOURCES = datatype/huge.c
bin_kernels_SOURCES = datatype/kernels.c $(sweep)
bin_kernels_LDADD = $(verify)/libreference.la $(op_avx)/libop_avx_kernels.la $(op_avx)/libop_avx_cpu.la
bin_kernels_static_SOURCES = $(bin_kernels_SOURCES)
bin_kernels_static_LDADD = $(bin_kernels_LDADD)
bin_kernels_static_LDFLAGS = -all-static
bin_known_faults_SOURCES = datatype/known_faults.c
bin_reduce_local_SOURCES = datatype/reduce_local.c $(sweep)

bin_collectives_SOURCES = coll/collectives.c
bin_extensions_SOURCES = coll/extensions.c coll/expect.h
# These two stand in for functions that the components call.
bin_device_SOURCES = coll/device.c
bin_device_LDFLAGS = -export-dynamic
bin_stress_SOURCES = coll/stress.c
bin_stress_LDFLAGS = -export-dynamic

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

EXTRA_DIST = $(TESTS) sanitized.test tap.sh hosts.sh coll/client.F90 coll/client.py coll/two-hosts.test datatype/huge.test datatype/in-bochs

include datatype/pairs.inc
include host/Makefile.inc
include library/Makefile.inc
include sim/Makefile.inc
