# Serves both the plug-in build and a build inside Open MPI's source tree.

engine = $(top_builddir)/ompi/mca/common/avxplus/libmca_common_avxplus.la

mcacomponentdir = $(ompilibdir)
if MCA_BUILD_ompi_coll_ordered_DSO
mcacomponent_LTLIBRARIES = mca_coll_ordered.la
else
noinst_LTLIBRARIES = libmca_coll_ordered.la
endif

mca_coll_ordered_la_SOURCES = coll_ordered_component.c
mca_coll_ordered_la_LDFLAGS = -module -avoid-version
if AVXPLUS_PLUGIN
mca_coll_ordered_la_LIBADD = $(AVXPLUS_LIBMPI)
mca_coll_ordered_la_LDFLAGS += $(AVXPLUS_LINK_ENGINE)
else
mca_coll_ordered_la_LIBADD = $(engine) $(AVXPLUS_LIBMPI)
endif

libmca_coll_ordered_la_SOURCES = coll_ordered_component.c
libmca_coll_ordered_la_LDFLAGS = -module -avoid-version
