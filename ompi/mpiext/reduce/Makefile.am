lib_LTLIBRARIES = libmpix_reduce.la
include_HEADERS = mpix_reduce.h

# The tool and the tests link the code in, so that they run from wherever they are.
noinst_LTLIBRARIES = libmpix_reduce_c.la
libmpix_reduce_c_la_SOURCES = \
    mpix_reduce_exact.c mpix_reduce_exact.h mpix_reduce_handles.c mpix_reduce_identity.c mpix_reduce_library.c \
    mpix_reduce_library.h mpix_reduce_shared.c mpix_reduce_terms.c \
    ../../avxplus/common/bridge.h ../../avxplus/common/bridge_open_mpi.h
op_avx = $(top_builddir)/ompi/mca/op/avx
libmpix_reduce_c_la_LIBADD = $(op_avx)/libop_avx_exact_sum.la $(op_avx)/libop_avx_types.la

libmpix_reduce_la_SOURCES = mpix_reduce_fortran.c mpix_reduce_python.c
libmpix_reduce_la_LIBADD = libmpix_reduce_c.la $(AVXPLUS_LIBMPI)
# The host keeps pointers into the library, so it must never be unloaded.
libmpix_reduce_la_LDFLAGS = -version-info 1:0:1 -Wl,-z,nodelete

include python/Makefile.inc

# The modules only name what the C library defines, so their objects are not needed.
modules =
if AVXPLUS_FORTRAN
modules += mpix_reduce.mod
libmpix_reduce_la_SOURCES += mpix_reduce_arrays.c
BUILT_SOURCES = fortran_descriptor.h
endif
if AVXPLUS_FORTRAN_F08
modules += mpix_reduce_f08.mod
endif
nodist_include_HEADERS = $(modules)
all-local: $(modules)
$(modules): mpix_reduce_common.inc
SUFFIXES = .f90 .mod
.f90.mod:
	$(AM_V_GEN)$(MPIFORT) -c -o $*.mod.o $< && rm -f $*.mod.o && touch $@

# Array descriptors are the Fortran compiler's, and the C compiler may not know its header.
fortran_descriptor.h: Makefile
	$(AM_V_GEN)header=`$(MPIFORT) -print-file-name=include/ISO_Fortran_binding.h 2>/dev/null`; \
	    test -f "$$header" || header=ISO_Fortran_binding.h; \
	    printf '#pragma GCC system_header\n#include <%s>\n' "$$header" >$@

pkgconfigdir = $(libdir)/pkgconfig
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(pkgconfigdir)'
	sed -e 's|%libdir%|$(libdir)|' -e 's|%includedir%|$(includedir)|' -e 's|%version%|$(VERSION)|' \
	    $(srcdir)/mpix_reduce.pc.in >'$(DESTDIR)$(pkgconfigdir)/mpix_reduce.pc'

uninstall-local:
	rm -f '$(DESTDIR)$(pkgconfigdir)/mpix_reduce.pc'

# Python's caches, then the packages' folders, which are empty by now.
uninstall-hook:
	for file in $(nobase_dist_pythonroot_DATA); do \
	    folder='$(DESTDIR)$(libdir)'/`dirname $$file`; \
	    rm -f "$$folder"/__pycache__/`basename $$file .py`.*; \
	    rmdir "$$folder/__pycache__" "$$folder" 2>/dev/null || :; \
	done

EXTRA_DIST = mpix_reduce.f90 mpix_reduce_f08.f90 mpix_reduce_common.inc mpix_reduce.pc.in
CLEANFILES = $(modules) fortran_descriptor.h
