# Serves both the plug-in build and a build inside Open MPI's source tree.

sources = \
    coll_ordered.h \
    coll_ordered_component.c \
    coll_ordered_module.c \
    coll_ordered_plan.c \
    coll_ordered_run.c

dist_ompidata_DATA = help-coll-ordered.txt

mcacomponentdir = $(ompilibdir)
if MCA_BUILD_ompi_coll_ordered_DSO
mcacomponent_LTLIBRARIES = mca_coll_ordered.la
else
noinst_LTLIBRARIES = libmca_coll_ordered.la
endif

mca_coll_ordered_la_SOURCES = $(sources)
mca_coll_ordered_la_LIBADD = $(AVXPLUS_LIBMPI)
mca_coll_ordered_la_LDFLAGS = -module -avoid-version

libmca_coll_ordered_la_SOURCES = $(sources)
libmca_coll_ordered_la_LDFLAGS = -module -avoid-version
