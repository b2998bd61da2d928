ACLOCAL_AMFLAGS = -I config

SUBDIRS =
if AVXPLUS_COMPONENTS
SUBDIRS += ompi/mca/op/avx
endif
if AVXPLUS_BUILD_OP
SUBDIRS += ompi/mca/op/avxplus
endif
if AVXPLUS_BUILD_COLL
SUBDIRS += ompi/mca/common/avxplus ompi/mca/coll/fused ompi/mca/coll/mpix ompi/mca/coll/ordered
endif
SUBDIRS += ompi/mpiext/reduce python
if AVXPLUS_COMPONENTS
SUBDIRS += ompi/tools/verify ompi/tools/avxplus test
endif

noinst_HEADERS = \
    config/include/ompi/mpi/fortran/base/fint_2_int.h \
    config/include/opal/mca/threads/pthreads/threads_pthreads_mutex.h \
    config/include/opal/mca/threads/pthreads/threads_pthreads_threads.h \
    config/include/opal/mca/threads/pthreads/threads_pthreads_tsd.h

dist_man_MANS = man/mpix_reduce.3
if AVXPLUS_COMPONENTS
dist_man_MANS += man/avxplus.1
endif
mpix_names = MPIX_AVG MPIX_SUM_WIDE MPIX_FLOAT16 MPIX_BFLOAT16 MPIX_Op_identity \
    MPIX_MAX MPIX_MIN MPIX_Alloc_shared MPIX_Free_shared MPIX_Sum_exact MPIX_Dot_exact \
    MPIX_Exact_add MPIX_Exact_add_dot MPIX_Exact_round MPIX_EXACT MPIX_SUM_EXACT \
    MPIX_Dotc_exact MPIX_Sum_exact_mixed MPIX_Dot_exact_mixed MPIX_Exact_add_dot_mixed MPIX_Exact_merge MPIX_Exact_flavor
moduledir = $(ompidatadir)/modulefiles

install-data-local:
if AVXPLUS_COMPONENTS
	$(MKDIR_P) '$(DESTDIR)$(moduledir)'
	sed -e 's|%bindir%|$(bindir)|' -e 's|%libdir%|$(libdir)|' -e 's|%mandir%|$(mandir)|' \
	    -e 's|%datadir%|$(datadir)|' -e 's|%version%|$(VERSION)|' -e 's|%ompi_version%|$(ompi_version)|' \
	    $(srcdir)/contrib/modulefile.in >'$(DESTDIR)$(moduledir)/avxplus'
endif
	$(MKDIR_P) '$(DESTDIR)$(man3dir)'
	for name in $(mpix_names); do echo '.so man3/mpix_reduce.3' >'$(DESTDIR)$(man3dir)'/$$name.3; done

uninstall-local:
	rm -f '$(DESTDIR)$(moduledir)/avxplus'
	for name in $(mpix_names); do rm -f '$(DESTDIR)$(man3dir)'/$$name.3; done

# Only the folders that are ours, and only if they are empty.
uninstall-hook:
	-rmdir '$(DESTDIR)$(moduledir)' '$(DESTDIR)$(ompidatadir)' '$(DESTDIR)$(ompilibdir)' \
	    '$(DESTDIR)$(libdir)/python/__pycache__' '$(DESTDIR)$(libdir)/python' 2>/dev/null

distclean-local:
	rm -rf host-headers host-source

EXTRA_DIST = CHANGELOG.md LICENSE README.md autogen.pl config/generate-host-headers config/unpack-host-source \
    MANIFEST.in pyproject.toml setup.py contrib docs examples
