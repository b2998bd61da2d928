bin_PROGRAMS = avxplus

avxplus_SOURCES = \
    bench.c bench.h bench_cases.c bench_cases.h bench_collectives.c bench_kernels.c bench_limit.c \
    bench_overheads.c bench_requests.c bench_threads.c \
    check.c forms.c forms.h info.c main.c race.c run.c switch.c tool.h \
    tune.c tune.h tune_file.c
avxplus_CPPFLAGS = $(AM_CPPFLAGS) -DAVXPLUS_BINDIR='"$(bindir)"' -DAVXPLUS_COMPONENT_DIR='"$(ompilibdir)"'
# Without copy relocations, the tool starts quietly on any Open MPI.
avxplus_CFLAGS = $(AM_CFLAGS) -fPIC -pthread
avxplus_LDADD = user_op.$(OBJEXT) $(top_builddir)/ompi/tools/verify/libharness.la

# Automake's own rule puts CFLAGS last, where its -O2 would overrule this.
user_op.$(OBJEXT): user_op.c forms.h $(top_srcdir)/ompi/tools/verify/timing.h
	$(AM_V_CC)$(COMPILE) -fPIC -O3 -c -o $@ $(srcdir)/user_op.c
EXTRA_DIST = user_op.c

include exact.inc
