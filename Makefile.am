ACLOCAL_AMFLAGS = -I config

SUBDIRS = ompi/mca/op/avx
if AVXPLUS_BUILD_COLL
SUBDIRS += ompi/mca/coll/fused ompi/mca/coll/mpix ompi/mca/coll/ordered
endif
SUBDIRS += ompi/mpiext/reduce test/harness ompi/tools/avxplus test

noinst_HEADERS = \
    config/include/ompi/mpi/fortran/base/fint_2_int.h \
    ompi/avxplus/call.h ompi/avxplus/component.h ompi/avxplus/extensions.h ompi/avxplus/host.h \
    ompi/avxplus/host_check.h ompi/avxplus/layer.h ompi/avxplus/request.h ompi/avxplus/service.h \
    ompi/avxplus/tree.h
