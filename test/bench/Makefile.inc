# The benchmarks that only developers run, and the tests of those and of `avxplus bench`.
TESTS += bench/bench.test
check_PROGRAMS += bin/bench

bin_bench_SOURCES = \
    bench/cases.c bench/cases.h bench/main.c bench/overheads.c bench/requests.c bench/threads.c
bin_bench_LDADD = \
    bench_user_struct.$(OBJEXT) bench_user_vector.$(OBJEXT) \
    $(top_builddir)/ompi/tools/avxplus/user_op.$(OBJEXT) $(top_builddir)/ompi/tools/avxplus/libbench.la

# Automake's own rule puts CFLAGS last, where its -O2 would overrule this.
bench_user_struct.$(OBJEXT): bench/user_struct.c bench/cases.h $(top_builddir)/ompi/tools/avxplus/libbench.la
	$(AM_V_CC)$(COMPILE) -O3 -c -o $@ $(srcdir)/bench/user_struct.c
bench_user_vector.$(OBJEXT): bench/user_vector.c bench/cases.h $(top_builddir)/ompi/tools/avxplus/libbench.la
	$(AM_V_CC)$(COMPILE) -O3 -c -o $@ $(srcdir)/bench/user_vector.c
EXTRA_DIST += bench/user_struct.c bench/user_vector.c
