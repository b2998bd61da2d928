# Shared by the tests and by the installed tool.
noinst_LTLIBRARIES = libreference.la libharness.la

# gcc's vectorizer would fuse the reference's complex products.
AM_CFLAGS += -frounding-math -fno-tree-vectorize

libreference_la_SOURCES = format.c format.h reference.c reference.h values.c values.h
libreference_la_LIBADD = -lm

libharness_la_SOURCES = \
    campaign.c campaign.h catalog.c catalog.h forms.c forms.h functions.h probe.c probe.h properties.h \
    reductions.c route.c route.h timing.c timing.h transfers.c trial.c trial.h
libharness_la_LIBADD = \
    libreference.la $(top_builddir)/ompi/mpiext/reduce/libmpix_reduce_c.la \
    $(top_builddir)/ompi/mca/op/avx/libop_avx_cpu.la $(AVXPLUS_LIBMPI)
