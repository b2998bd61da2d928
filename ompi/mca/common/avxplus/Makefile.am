# The collective engine, which the three coll components share. Serves both the plug-in build and a
# build inside Open MPI's source tree.

sources = \
    ../../../avxplus/core/choose.c \
    ../../../avxplus/core/choose.h \
    ../../../avxplus/core/comm.c \
    ../../../avxplus/core/comm.h \
    ../../../avxplus/core/engine.h \
    ../../../avxplus/core/job.h \
    ../../../avxplus/core/memory.c \
    ../../../avxplus/core/memory.h \
    ../../../avxplus/core/plans/across.c \
    ../../../avxplus/core/plans/builder.c \
    ../../../avxplus/core/plans/builder.h \
    ../../../avxplus/core/plans/cache.c \
    ../../../avxplus/core/plans/direct.c \
    ../../../avxplus/core/plans/doubling.c \
    ../../../avxplus/core/plans/grid.c \
    ../../../avxplus/core/plans/groups.c \
    ../../../avxplus/core/plans/hypercube.c \
    ../../../avxplus/core/plans/plan.h \
    ../../../avxplus/core/plans/stack.c \
    ../../../avxplus/core/plans/team.c \
    ../../../avxplus/core/plans/transpose.c \
    ../../../avxplus/core/plans/tree.c \
    ../../../avxplus/core/ports.h \
    ../../../avxplus/core/reducer.c \
    ../../../avxplus/core/reducer.h \
    ../../../avxplus/core/run/flat.h \
    ../../../avxplus/core/run/fragments.h \
    ../../../avxplus/core/run/pieces.c \
    ../../../avxplus/core/run/pieces.h \
    ../../../avxplus/core/run/sliced.c \
    ../../../avxplus/core/run/task.c \
    ../../../avxplus/core/run/task.h \
    ../../../avxplus/core/run/uncut.c \
    ../../../avxplus/core/run/whole.c \
    ../../../avxplus/core/shm/channel.c \
    ../../../avxplus/core/shm/channel.h \
    ../../../avxplus/core/shm/heap.c \
    ../../../avxplus/core/shm/heap.h \
    ../../../avxplus/core/shm/link.c \
    ../../../avxplus/core/shm/link.h \
    ../../../avxplus/core/topology.c \
    ../../../avxplus/core/topology.h \
    ../../../avxplus/core/tree.h \
    ../../../avxplus/host/account.c \
    ../../../avxplus/host/account.h \
    ../../../avxplus/host/bridge.c \
    ../../../avxplus/host/call.h \
    ../../../avxplus/host/census.c \
    ../../../avxplus/host/census.h \
    ../../../avxplus/host/entry.c \
    ../../../avxplus/host/functions.c \
    ../../../avxplus/host/functions.h \
    ../../../avxplus/host/gather.c \
    ../../../avxplus/host/han.c \
    ../../../avxplus/host/holds.c \
    ../../../avxplus/host/holds.h \
    ../../../avxplus/host/module.c \
    ../../../avxplus/host/module.h \
    ../../../avxplus/host/packed_reduce.c \
    ../../../avxplus/host/packed_reduce.h \
    ../../../avxplus/host/parts.c \
    ../../../avxplus/host/parts.h \
    ../../../avxplus/host/ports.c \
    ../../../avxplus/host/progress.c \
    ../../../avxplus/host/progress.h \
    ../../../avxplus/host/properties.c \
    ../../../avxplus/host/records.c \
    ../../../avxplus/host/records.h \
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
libmca_common_avxplus_la_SOURCES = $(sources)
libmca_common_avxplus_la_CFLAGS = $(AM_CFLAGS)
