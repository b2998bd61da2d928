bin_PROGRAMS = avxplus

avxplus_SOURCES = \
    bench.c bench.h bench_collectives.c bench_kernels.c bench_limit.c check.c info.c main.c run.c \
    tool.h
avxplus_CPPFLAGS = $(AM_CPPFLAGS) -DAVXPLUS_BINDIR='"$(bindir)"' -DAVXPLUS_COMPONENT_DIR='"$(ompilibdir)"'
avxplus_LDADD = $(top_builddir)/test/harness/libharness.la
