# Serves both the plug-in build and a build inside Open MPI's source tree.

engine = $(top_builddir)/ompi/mca/common/avxplus/libmca_common_avxplus.la

mcacomponentdir = $(ompilibdir)
if MCA_BUILD_ompi_coll_mpix_DSO
mcacomponent_LTLIBRARIES = mca_coll_mpix.la
else
noinst_LTLIBRARIES = libmca_coll_mpix.la
endif

mca_coll_mpix_la_SOURCES = coll_mpix_component.c
mca_coll_mpix_la_LDFLAGS = -module -avoid-version
if AVXPLUS_PLUGIN
mca_coll_mpix_la_LIBADD = $(AVXPLUS_LIBMPI)
mca_coll_mpix_la_LDFLAGS += $(AVXPLUS_LINK_ENGINE)
else
mca_coll_mpix_la_LIBADD = $(engine) $(AVXPLUS_LIBMPI)
endif

libmca_coll_mpix_la_SOURCES = coll_mpix_component.c
libmca_coll_mpix_la_LDFLAGS = -module -avoid-version
