harness = harness/libharness.la
op_avx = $(top_builddir)/ompi/mca/op/avx

check_PROGRAMS = bin/kernels bin/reduce_local bin/collectives
LDADD = $(harness)

bin_kernels_SOURCES = datatype/kernels.c datatype/sweep.c datatype/sweep.h
bin_kernels_LDADD = harness/libreference.la $(op_avx)/libop_avx_kernels.la $(op_avx)/libop_avx_cpu.la
bin_reduce_local_SOURCES = datatype/reduce_local.c datatype/sweep.c datatype/sweep.h
bin_collectives_SOURCES = coll/collectives.c
