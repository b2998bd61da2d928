bin_PROGRAMS = avxplus

avxplus_SOURCES = \
    bench.c bench.h bench_collectives.c bench_kernels.c bench_limit.c check.c info.c main.c run.c \
    switch.c tool.h
avxplus_CPPFLAGS = $(AM_CPPFLAGS) -DAVXPLUS_BINDIR='"$(bindir)"' -DAVXPLUS_COMPONENT_DIR='"$(ompilibdir)"'
# Without copy relocations, the tool starts quietly on any Open MPI.
avxplus_CFLAGS = $(AM_CFLAGS) -fPIC
avxplus_LDADD = $(top_builddir)/ompi/avxplus/verify/libharness.la
