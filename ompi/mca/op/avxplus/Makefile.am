# op/avxplus wraps op/avx. Serves both the plug-in build and a build inside Open MPI's source tree.

sources = \
    ../../../avxplus/plugin/op.h \
    ../../../avxplus/plugin/op_component.c \
    ../../../avxplus/plugin/op_module.c \
    ../../../avxplus/report/caller.c \
    ../../../avxplus/report/clock.c \
    ../../../avxplus/report/clock.h \
    ../../../avxplus/report/file.c \
    ../../../avxplus/report/formats.c \
    ../../../avxplus/report/report.h \
    ../../../avxplus/report/requests.c \
    ../../../avxplus/report/rows.c \
    ../../../avxplus/report/tally.c \
    ../../../avxplus/common/bridge.h \
    ../../../avxplus/common/bridge_open_mpi.h \
    ../../../avxplus/common/extension_names.h \
    ../../../avxplus/common/extensions.h \
    ../../../avxplus/common/identity.h \
    ../../../avxplus/common/json.h \
    ../../../avxplus/common/machine.h \
    ../../../avxplus/common/message.h \
    ../../../avxplus/common/reasons.h \
    ../../../avxplus/common/service.h \
    ../../../avxplus/plugin/component.h \
    ../../../avxplus/plugin/host.h \
    ../../../avxplus/plugin/host_check.h \
    ../../../avxplus/plugin/series_4_1.h \
    ../../../avxplus/plugin/series_5_0.h \
    ../../../avxplus/plugin/series_6_0.h \
    ../../../avxplus/plugin/series_before_6.h \
    ../../../avxplus/plugin/series_since_5.h \
    ../../../avxplus/plugin/switches.h

if AVXPLUS_BRINGS_KERNELS
sources += ../../../avxplus/plugin/own_kernels.c
kernels = ../avx/libop_avx_glue.la ../avx/libop_avx_kernels.la ../avx/libop_avx_cpu.la
else
sources += ../../../avxplus/plugin/hosts_kernels.c
endif

help_table = avxplus_op_help
help_files = $(srcdir)/help-op-avxplus.txt $(srcdir)/../avx/help-op-avx.txt
include ../../../avxplus/common/help.am
EXTRA_DIST = help-op-avxplus.txt configure.m4 ../../../avxplus/common/help.awk

mcacomponentdir = $(ompilibdir)
if MCA_BUILD_ompi_op_avxplus_DSO
mcacomponent_LTLIBRARIES = mca_op_avxplus.la
else
noinst_LTLIBRARIES = libmca_op_avxplus.la
endif

mca_op_avxplus_la_SOURCES = $(sources)
nodist_mca_op_avxplus_la_SOURCES = help_table.c
mca_op_avxplus_la_CFLAGS = $(AM_CFLAGS)
mca_op_avxplus_la_LIBADD = $(kernels) $(AVXPLUS_LIBMPI)
mca_op_avxplus_la_LDFLAGS = -module -avoid-version

libmca_op_avxplus_la_SOURCES = $(sources)
nodist_libmca_op_avxplus_la_SOURCES = help_table.c
libmca_op_avxplus_la_CFLAGS = $(AM_CFLAGS)
libmca_op_avxplus_la_LDFLAGS = -module -avoid-version
