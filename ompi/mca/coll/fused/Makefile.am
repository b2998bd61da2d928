# Serves both the plug-in build and a build inside Open MPI's source tree.

sources = \
    coll_fused.h \
    coll_fused_component.c \
    coll_fused_han.c \
    coll_fused_reduce.c \
    coll_fused_segment.c \
    coll_fused_wait.h

dist_ompidata_DATA = help-coll-fused.txt

mcacomponentdir = $(ompilibdir)
if MCA_BUILD_ompi_coll_fused_DSO
mcacomponent_LTLIBRARIES = mca_coll_fused.la
else
noinst_LTLIBRARIES = libmca_coll_fused.la
endif

mca_coll_fused_la_SOURCES = $(sources)
mca_coll_fused_la_LIBADD = $(AVXPLUS_LIBMPI)
mca_coll_fused_la_LDFLAGS = -module -avoid-version

libmca_coll_fused_la_SOURCES = $(sources)
libmca_coll_fused_la_LDFLAGS = -module -avoid-version
