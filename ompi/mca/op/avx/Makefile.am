kernel_sources = \
    op_avx_functions.c op_avx_table.h \
    isa/compare.h isa/complex.h isa/flavor.h isa/gaps.h isa/integers.h isa/limbs.h isa/mode.h isa/resize.h \
    isa/vector.h isa/words.h \
    kernels/average.h kernels/define.h kernels/extremes.h kernels/float.h kernels/half.h \
    kernels/integer.h kernels/loc.h kernels/lone_pairs.h kernels/loop.h kernels/narrow.h kernels/quick.h kernels/split_pairs.h \
    kernels/extended/binary128.h kernels/extended/blocks.h kernels/extended/elements.h

EXTRA_DIST = configure.m4 $(kernel_sources)
dist_ompidata_DATA = help-op-avx.txt

flavors = op_avx_functions_scalar.lo
if OP_AVX_HAVE_AVX
flavors += op_avx_functions_avx.lo
endif
if OP_AVX_HAVE_AVX2
flavors += op_avx_functions_avx2.lo
endif
if OP_AVX_HAVE_AVX512
flavors += op_avx_functions_avx512.lo
endif
if OP_AVX_HAVE_NEON
flavors += op_avx_functions_neon.lo
endif

# Automake's own rules put CFLAGS last, where a packager's flags would overrule a flavor's.
compile_flavor = $(AM_V_CC)$(LTCOMPILE) -c -o $@ $(srcdir)/op_avx_functions.c
op_avx_functions_scalar.lo: $(kernel_sources) Makefile
	$(compile_flavor) $(OP_AVX_SCALAR_FLAGS)
op_avx_functions_avx.lo: $(kernel_sources) Makefile
	$(compile_flavor) $(OP_AVX_AVX_FLAGS)
op_avx_functions_avx2.lo: $(kernel_sources) Makefile
	$(compile_flavor) $(OP_AVX_AVX2_FLAGS)
op_avx_functions_avx512.lo: $(kernel_sources) Makefile
	$(compile_flavor) $(OP_AVX_AVX512_FLAGS)
op_avx_functions_neon.lo: $(kernel_sources) Makefile
	$(compile_flavor) $(OP_AVX_NEON_FLAGS)

# The first two need no Open MPI, so tests can link them alone.
parts = libop_avx_cpu.la libop_avx_kernels.la libop_avx_glue.la
noinst_LTLIBRARIES = $(parts)
libop_avx_cpu_la_SOURCES = op_avx_cpu.c op_avx_cpu.h
libop_avx_kernels_la_SOURCES = op_avx_built.h
libop_avx_kernels_la_LIBADD = $(flavors)
libop_avx_glue_la_SOURCES = op_avx.h op_avx_flavor.c op_avx_module.c op_avx_support.c op_avx_types.h

mcacomponentdir = $(ompilibdir)
if MCA_BUILD_ompi_op_avx_DSO
mcacomponent_LTLIBRARIES = mca_op_avx.la
else
noinst_LTLIBRARIES += libmca_op_avx.la
endif

mca_op_avx_la_SOURCES = op_avx_component.c
mca_op_avx_la_LIBADD = $(parts) $(top_builddir)/ompi/lib$(OMPI_LIBMPI_NAME).la
mca_op_avx_la_LDFLAGS = -module -avoid-version

libmca_op_avx_la_SOURCES = op_avx_component.c
libmca_op_avx_la_LIBADD = $(parts)
libmca_op_avx_la_LDFLAGS = -module -avoid-version
