lib_LTLIBRARIES = libmpix_reduce.la
include_HEADERS = mpix_reduce.h

include sources.am
include exact/kernels/flavors.am

# The tool and the tests link the code in, so that they run from wherever they are. The exact sums'
# local work needs no MPI.
noinst_LTLIBRARIES = libexact.la libmpix_reduce_c.la
libexact_la_SOURCES = $(accumulator_sources)
libexact_la_LIBADD = $(flavors) op_avx_cpu.lo -lm
libmpix_reduce_c_la_SOURCES = $(core_sources)
libmpix_reduce_c_la_LIBADD = libexact.la

libmpix_reduce_la_SOURCES = $(binding_sources)
libmpix_reduce_la_LIBADD = libmpix_reduce_c.la $(AVXPLUS_LIBMPI)
# The host keeps pointers into the library, so it must never be unloaded.
libmpix_reduce_la_LDFLAGS = -version-info 2:0:2 -Wl,-z,nodelete

if AVXPLUS_COMPONENTS
libmpix_reduce_c_la_SOURCES += mpix_reduce_internals.c
libmpix_reduce_la_SOURCES += fortran/init_hook.c
else
libmpix_reduce_c_la_SOURCES += $(alone_sources)
if AVXPLUS_FORTRAN
libmpix_reduce_la_SOURCES += fortran/init_wrappers.c
endif
endif

# The modules only name what the C library defines, so their objects are not needed.
modules =
if AVXPLUS_FORTRAN
modules += mpix_reduce.mod
libmpix_reduce_la_SOURCES += fortran/arrays.c fortran/arrays.h fortran/gfortran.c
BUILT_SOURCES = fortran_descriptor.h
endif
if AVXPLUS_FORTRAN_F08
modules += mpix_reduce_f08.mod
endif
nodist_include_HEADERS = $(modules)
all-local: $(modules)
fortran = env $(WRAPPER_ENV) $(MPIFORT)
compile_module = $(AM_V_GEN)$(fortran) $(FORTRAN_OPENMP_FLAG) -c -o $@.o $(srcdir)/fortran/mpix_reduce.F90
mpix_reduce.mod: fortran/mpix_reduce.F90
	$(compile_module) && rm -f $@.o && touch $@
mpix_reduce_f08.mod: fortran/mpix_reduce.F90
	$(compile_module) -DMPIX_F08 && rm -f $@.o && touch $@

# Array descriptors are the Fortran compiler's, and the C compiler may not know its header.
fortran_descriptor.h: Makefile
	$(AM_V_GEN)header=`$(fortran) -print-file-name=include/ISO_Fortran_binding.h 2>/dev/null`; \
	    test -f "$$header" || header=ISO_Fortran_binding.h; \
	    printf '#pragma GCC system_header\n#include <%s>\n' "$$header" >$@

pkgconfigdir = $(libdir)/pkgconfig
# CMake looks in share on every system, and in lib64 only on some.
cmakedir = $(datadir)/cmake/mpix_reduce
from_cmakedir = realpath -m -s --relative-to='$(cmakedir)'
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(cmakedir)'
	{ printf 'set(_mpix_libdir [==[%s]==])\n' "`$(from_cmakedir) '$(libdir)'`"; \
	  printf 'set(_mpix_includedir [==[%s]==])\n' "`$(from_cmakedir) '$(includedir)'`"; \
	  cat cmake/config.cmake; } >'$(DESTDIR)$(cmakedir)/mpix_reduceConfig.cmake'
	$(INSTALL_DATA) cmake/version.cmake '$(DESTDIR)$(cmakedir)/mpix_reduceConfigVersion.cmake'
	$(MKDIR_P) '$(DESTDIR)$(pkgconfigdir)'
	sed -e 's|%libdir%|$(libdir)|' -e 's|%includedir%|$(includedir)|' -e 's|%version%|$(VERSION)|' \
	    $(srcdir)/mpix_reduce.pc.in >'$(DESTDIR)$(pkgconfigdir)/mpix_reduce.pc'

uninstall-local:
	rm -f '$(DESTDIR)$(cmakedir)/mpix_reduceConfig.cmake' '$(DESTDIR)$(cmakedir)/mpix_reduceConfigVersion.cmake'
	-rmdir '$(DESTDIR)$(cmakedir)' 2>/dev/null
	rm -f '$(DESTDIR)$(pkgconfigdir)/mpix_reduce.pc'

EXTRA_DIST = fortran/mpix_reduce.F90 mpix_reduce.pc.in $(kernel_sources)
CLEANFILES = $(modules) fortran_descriptor.h
