# The exact sums' benchmark.
avxplus_SOURCES += bench_exact.c bench_exact.h bench_exact_fields.c
avxplus_LDADD += bench_exact_loops.$(OBJEXT)
EXTRA_avxplus_SOURCES = bench_exact_loops.c

# These flags must follow CFLAGS, and stay off the link line, where they would make the whole process
# flush subnormals.
bench_exact_loops.$(OBJEXT): bench_exact_loops.c bench_exact.h Makefile
	$(AM_V_CC)$(COMPILE) -fPIC -O3 -ffast-math -ffp-contract=fast -fno-lto -c -o $@ $(srcdir)/bench_exact_loops.c
