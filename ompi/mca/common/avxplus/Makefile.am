# The collective engine, which the three coll components share. Serves both the plug-in build and a
# build inside Open MPI's source tree.

sources = \
    ../../../avxplus/core/channel.c ../../../avxplus/core/channel.h \
    ../../../avxplus/core/choose.c ../../../avxplus/core/choose.h \
    ../../../avxplus/core/flat.h \
    ../../../avxplus/core/heap.c ../../../avxplus/core/heap.h \
    ../../../avxplus/core/job.h \
    ../../../avxplus/core/link.c ../../../avxplus/core/link.h \
    ../../../avxplus/core/pieces.c ../../../avxplus/core/pieces.h \
    ../../../avxplus/core/plan.c ../../../avxplus/core/plan.h ../../../avxplus/core/plans.c \
    ../../../avxplus/core/ports.h \
    ../../../avxplus/core/reducer.c ../../../avxplus/core/reducer.h \
    ../../../avxplus/core/sliced.c \
    ../../../avxplus/core/task.c ../../../avxplus/core/task.h \
    ../../../avxplus/core/topology.c ../../../avxplus/core/topology.h \
    ../../../avxplus/core/tree.h \
    ../../../avxplus/core/whole.c \
    ../../../avxplus/host/account.c ../../../avxplus/host/account.h \
    ../../../avxplus/host/call.h \
    ../../../avxplus/host/engine.h \
    ../../../avxplus/host/entry.c \
    ../../../avxplus/host/module.c ../../../avxplus/host/module.h \
    ../../../avxplus/host/nodes.c \
    ../../../avxplus/host/progress.c ../../../avxplus/host/progress.h \
    ../../../avxplus/host/properties.c \
    ../../../avxplus/host/reducers.c ../../../avxplus/host/reducers.h \
    ../../../avxplus/host/request.c \
    ../../../avxplus/host/rivals.c \
    ../../../avxplus/host/segment.c \
    ../../../avxplus/host/settings.c \
    ../../../avxplus/host/shares.c ../../../avxplus/host/bridge.c \
    ../../../avxplus/host/shmem.c ../../../avxplus/host/shmem.h \
    ../../../avxplus/host/transfers.c \
    ../../../avxplus/host/work.c ../../../avxplus/host/work.h

dist_ompidata_DATA = help-coll-avxplus.txt

if MCA_BUILD_ompi_common_avxplus_DSO
lib_LTLIBRARIES = libmca_common_avxplus.la
libmca_common_avxplus_la_LIBADD = $(AVXPLUS_LIBMPI)
else
noinst_LTLIBRARIES = libmca_common_avxplus.la
endif
libmca_common_avxplus_la_SOURCES = $(sources)
libmca_common_avxplus_la_CFLAGS = $(AM_CFLAGS)
