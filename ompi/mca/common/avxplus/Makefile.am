# The collective engine, which the three coll components share. Serves both the plug-in build and a
# build inside Open MPI's source tree.

include $(srcdir)/../../../avxplus/core/sources.am

host_sources = \
    ../../../avxplus/host/account.c \
    ../../../avxplus/host/account.h \
    ../../../avxplus/host/bridge.c \
    ../../../avxplus/host/call.h \
    ../../../avxplus/host/exchange.c \
    ../../../avxplus/host/exchange.h \
    ../../../avxplus/host/entry.c \
    ../../../avxplus/host/functions.c \
    ../../../avxplus/host/functions.h \
    ../../../avxplus/host/gather.c \
    ../../../avxplus/host/han.c \
    ../../../avxplus/host/holds.c \
    ../../../avxplus/host/holds.h \
    ../../../avxplus/host/layout.c \
    ../../../avxplus/host/layout.h \
    ../../../avxplus/host/module.c \
    ../../../avxplus/host/module.h \
    ../../../avxplus/host/packed_reduce.c \
    ../../../avxplus/host/packed_reduce.h \
    ../../../avxplus/host/components.c \
    ../../../avxplus/host/components.h \
    ../../../avxplus/host/ports.c \
    ../../../avxplus/host/progress.c \
    ../../../avxplus/host/progress.h \
    ../../../avxplus/host/properties.c \
    ../../../avxplus/host/records.c \
    ../../../avxplus/host/records.h \
    ../../../avxplus/host/reduce_local.c \
    ../../../avxplus/host/reducers.c \
    ../../../avxplus/host/reducers.h \
    ../../../avxplus/host/request.c \
    ../../../avxplus/host/rivals.c \
    ../../../avxplus/host/roster.c \
    ../../../avxplus/host/roster.h \
    ../../../avxplus/host/segment.c \
    ../../../avxplus/host/settings.c \
    ../../../avxplus/host/shares.c \
    ../../../avxplus/host/shmem.c \
    ../../../avxplus/host/shmem.h \
    ../../../avxplus/host/stand_in.c \
    ../../../avxplus/host/stand_in.h \
    ../../../avxplus/host/work.c \
    ../../../avxplus/host/work.h

help_table = avxplus_coll_help
help_files = $(srcdir)/help-coll-avxplus.txt
include ../../../avxplus/common/help.am
EXTRA_DIST = help-coll-avxplus.txt
nodist_libmca_common_avxplus_la_SOURCES = help_table.c

if MCA_BUILD_ompi_common_avxplus_DSO
lib_LTLIBRARIES = libmca_common_avxplus.la
libmca_common_avxplus_la_LIBADD = $(AVXPLUS_LIBMPI)
else
noinst_LTLIBRARIES = libmca_common_avxplus.la
endif
libmca_common_avxplus_la_SOURCES = $(avxplus_core_sources) $(host_sources)
libmca_common_avxplus_la_CFLAGS = $(AM_CFLAGS)
