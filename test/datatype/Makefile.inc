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

check_PROGRAMS += bin/binary128 bin/cpu_decoder bin/huge bin/kernels bin/known_faults bin/reduce_local
EXTRA_PROGRAMS += bin/binary128_static bin/kernels_static
EXTRA_DIST += datatype/huge.test datatype/in-bochs

bin_binary128_SOURCES = datatype/binary128.c datatype/console.h
bin_binary128_LDADD = $(bin_kernels_LDADD)
bin_binary128_static_SOURCES = $(bin_binary128_SOURCES)
bin_binary128_static_LDADD = $(bin_kernels_LDADD)
bin_binary128_static_LDFLAGS = -all-static
bin_cpu_decoder_SOURCES = datatype/cpu_decoder.c
bin_cpu_decoder_LDADD = $(op_avx)/libop_avx_cpu.la
bin_huge_SOURCES = datatype/huge.c
bin_kernels_SOURCES = datatype/kernels.c $(sweep)
bin_kernels_LDADD = $(verify)/libreference.la $(built_flavors)
bin_kernels_static_SOURCES = $(bin_kernels_SOURCES)
bin_kernels_static_LDADD = $(bin_kernels_LDADD)
bin_kernels_static_LDFLAGS = -all-static
bin_known_faults_SOURCES = datatype/known_faults.c
bin_reduce_local_SOURCES = datatype/reduce_local.c $(sweep)
