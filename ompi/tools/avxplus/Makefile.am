bin_PROGRAMS = avxplus

# Shared with the developers' benchmark in test/bench.
noinst_LTLIBRARIES = libbench.la
libbench_la_SOURCES = \
    bench.h bench_cases.h bench_collectives.c bench_options.c options.c race.c timed_calls.c \
    timed_calls.h tool.h
libbench_la_LIBADD = $(top_builddir)/ompi/tools/verify/libharness.la

avxplus_SOURCES = \
    bench.c bench_bare.c bench_cases.c bench_kernels.c bench_limit.c check.c compare.c compare.h \
    compare_reports.c compare_results.c info.c job.c main.c parameter_file.h \
    run.c settings.c settings.h switch.c tune.c tune.h tune_file.c tune_latency.c users_host.c
avxplus_CPPFLAGS = $(AM_CPPFLAGS) -DAVXPLUS_BINDIR='"$(bindir)"' -DAVXPLUS_COMPONENT_DIR='"$(ompilibdir)"'
# Without copy relocations, the tool starts quietly on any Open MPI.
avxplus_CFLAGS = $(AM_CFLAGS) -fPIC -pthread
avxplus_LDADD = user_op.$(OBJEXT) libbench.la
# So that LD_LIBRARY_PATH can choose its libmpi. This follows the packager's LDFLAGS.
avxplus_LINK = $(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(CCLD) $(avxplus_CFLAGS) $(CFLAGS) $(LDFLAGS) \
    -Wl,--enable-new-dtags -o $@

# Automake's own rule puts CFLAGS last, where its -O2 would overrule this.
user_op.$(OBJEXT): user_op.c timed_calls.h $(top_srcdir)/ompi/tools/verify/timing.h
	$(AM_V_CC)$(COMPILE) -fPIC -O3 -c -o $@ $(srcdir)/user_op.c
EXTRA_DIST = user_op.c

# In a folder of its own, so that a component path can name it without the components.
loaderdir = $(libdir)/avxplus
loader_LTLIBRARIES = mca_if_avxplus.la
mca_if_avxplus_la_SOURCES = loader.c parameter_file.h
mca_if_avxplus_la_LDFLAGS = -module -avoid-version

guarddir = $(loaderdir)/guard
guard_LTLIBRARIES = mca_op_avxguard.la
mca_op_avxguard_la_SOURCES = guard.c
mca_op_avxguard_la_LIBADD = $(AVXPLUS_LIBMPI)
mca_op_avxguard_la_LDFLAGS = -module -avoid-version

uninstall-hook:
	-rmdir '$(DESTDIR)$(guarddir)' '$(DESTDIR)$(loaderdir)' 2>/dev/null

include exact.inc
