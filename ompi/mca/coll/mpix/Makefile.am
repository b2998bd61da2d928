# Serves both the plug-in build and a build inside Open MPI's source tree.

sources = \
    coll_mpix.h \
    coll_mpix_blocking.c \
    coll_mpix_component.c \
    coll_mpix_module.c \
    coll_mpix_request.c

dist_ompidata_DATA = help-coll-mpix.txt

mcacomponentdir = $(ompilibdir)
if MCA_BUILD_ompi_coll_mpix_DSO
mcacomponent_LTLIBRARIES = mca_coll_mpix.la
else
noinst_LTLIBRARIES = libmca_coll_mpix.la
endif

mca_coll_mpix_la_SOURCES = $(sources)
mca_coll_mpix_la_LIBADD = $(AVXPLUS_LIBMPI)
mca_coll_mpix_la_LDFLAGS = -module -avoid-version

libmca_coll_mpix_la_SOURCES = $(sources)
libmca_coll_mpix_la_LDFLAGS = -module -avoid-version
