# Serves both the plug-in build and a build inside Open MPI's source tree.

isa_sources = isa/flavor.h isa/mode.h isa/vector.h
kernel_sources = \
    op_avx_functions.c $(isa_sources) \
    isa/compare.h isa/complex.h isa/gaps.h isa/integers.h isa/limbs.h isa/resize.h isa/words.h \
    kernels/average.h kernels/define.h kernels/extremes.h kernels/float.h kernels/half.h \
    kernels/integer.h kernels/loc.h kernels/lone_pairs.h kernels/loop.h kernels/narrow.h kernels/quick.h \
    kernels/extended/binary128.h kernels/extended/blocks.h kernels/extended/elements.h
exact_sources = \
    op_avx_exact.c $(isa_sources) isa/doubles.h \
    exact/digits.h exact/fields.h exact/grid.h exact/lanes.h exact/levels.h exact/outline.h exact/range.h \
    exact/scatter.h ../../../avxplus/common/exact_fields.h ../../../avxplus/common/exact_table.h
glue_sources = \
    op_avx.h op_avx_built.h op_avx_component.c op_avx_module.c op_avx_select.c op_avx_stock.c \
    report/caller.c report/clock.c report/clock.h report/file.c report/formats.c report/report.h \
    report/requests.c report/rows.c report/tally.c

EXTRA_DIST = configure.m4 $(kernel_sources) $(exact_sources)
if AVXPLUS_COMPONENTS
dist_ompidata_DATA = help-op-avxplus.txt
endif

flavors = op_avx_functions_scalar.lo
exact_flavors =
if OP_AVX_HAVE_AVX
flavors += op_avx_functions_avx.lo
exact_flavors += op_avx_exact_avx.lo
endif
if OP_AVX_HAVE_AVX2
flavors += op_avx_functions_avx2.lo
exact_flavors += op_avx_exact_avx2.lo
endif
if OP_AVX_HAVE_AVX512
flavors += op_avx_functions_avx512.lo
exact_flavors += op_avx_exact_avx512.lo
endif
if OP_AVX_HAVE_NEON
flavors += op_avx_functions_neon.lo
exact_flavors += op_avx_exact_neon.lo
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

compile_exact = $(AM_V_CC)$(LTCOMPILE) -c -o $@ $(srcdir)/op_avx_exact.c $(OP_AVX_EXACT_FLAGS)
op_avx_exact_scalar.lo: $(exact_sources) Makefile
	$(compile_exact) $(OP_AVX_SCALAR_FLAGS)
op_avx_exact_avx.lo: $(exact_sources) Makefile
	$(compile_exact) $(OP_AVX_AVX_FLAGS)
op_avx_exact_avx2.lo: $(exact_sources) Makefile
	$(compile_exact) $(OP_AVX_AVX2_FLAGS) -mfma
op_avx_exact_avx512.lo: $(exact_sources) Makefile
	$(compile_exact) $(OP_AVX_AVX512_FLAGS) -mfma
op_avx_exact_neon.lo: $(exact_sources) Makefile
	$(compile_exact) $(OP_AVX_NEON_FLAGS)

# The library, the tool and the tests use some of these too.
parts = libop_avx_cpu.la libop_avx_exact.la libop_avx_kernels.la libop_avx_types.la
noinst_LTLIBRARIES = libop_avx_cpu.la libop_avx_exact.la
if AVXPLUS_COMPONENTS
noinst_LTLIBRARIES += libop_avx_kernels.la libop_avx_types.la
endif
libop_avx_exact_la_SOURCES = op_avx_exact_built.h
libop_avx_exact_la_LIBADD = op_avx_exact_scalar.lo $(exact_flavors)
libop_avx_cpu_la_SOURCES = op_avx_cpu.c op_avx_cpu.h
libop_avx_kernels_la_SOURCES =
libop_avx_kernels_la_LIBADD = $(flavors)
libop_avx_types_la_SOURCES = op_avx_identity.c op_avx_types.c op_avx_types.h

mcacomponentdir = $(ompilibdir)
if AVXPLUS_PLUGIN
# The rest of the exact sums, which only libmpix_reduce needs.
noinst_LTLIBRARIES += libop_avx_exact_sum.la
libop_avx_exact_sum_la_SOURCES = op_avx_exact_sum.c
libop_avx_exact_sum_la_LIBADD = -lm
if MCA_BUILD_ompi_op_avx_DSO
mcacomponent_LTLIBRARIES = mca_op_avxplus.la
endif
else
if MCA_BUILD_ompi_op_avx_DSO
mcacomponent_LTLIBRARIES = mca_op_avx.la
else
noinst_LTLIBRARIES += libmca_op_avx.la
endif
endif

mca_op_avxplus_la_SOURCES = $(glue_sources)
mca_op_avxplus_la_LIBADD = $(parts) $(AVXPLUS_LIBMPI)
mca_op_avxplus_la_LDFLAGS = -module -avoid-version

mca_op_avx_la_SOURCES = $(glue_sources)
mca_op_avx_la_LIBADD = $(parts) $(AVXPLUS_LIBMPI)
mca_op_avx_la_LDFLAGS = -module -avoid-version

libmca_op_avx_la_SOURCES = $(glue_sources)
libmca_op_avx_la_LIBADD = $(parts)
libmca_op_avx_la_LDFLAGS = -module -avoid-version
