# Tests of libmpix_reduce: exact sums, shared buffers and the Python module.
TESTS += library/cmake.test
TESTS += \
    library/exact.test library/exact-forms.test library/exact-kernels.test library/handles.test library/python.test library/shared.test \
    library/arguments.test library/python-arrays.test
check_PROGRAMS += bin/exact bin/handles bin/shared
EXTRA_DIST += library/stored.c
EXTRA_DIST += \
    library/exact_forms.F90 library/exact_forms.c library/exact_forms.py library/forms.sh \
    library/disagreements.c library/fortran_arguments.F90 library/python_common.py \
    library/python_definitions.py library/python_disagreements.py library/python_meanings.py \
    library/alone.c library/oracle.c library/oracle.h \
    library/common.sh library/exact.F90 library/hosts.test library/late_callback.py library/python_client.py

exact_cases = library/exact_cases.c library/exact_cases.h
bin_exact_SOURCES = library/exact.c $(exact_cases)
bin_handles_SOURCES = library/handles.c
bin_shared_SOURCES = library/shared.c

# Their script builds these, if MPFR is installed.
EXTRA_PROGRAMS += bin/exact_kernels bin/exact_kernels_static
bin_exact_kernels_SOURCES = library/exact_kernels.c $(exact_cases)
bin_exact_kernels_LDADD = $(verify)/libreference.la $(top_builddir)/ompi/mpiext/reduce/libexact.la -lmpfr -lgmp
bin_exact_kernels_static_SOURCES = $(bin_exact_kernels_SOURCES)
bin_exact_kernels_static_LDADD = $(bin_exact_kernels_LDADD)
bin_exact_kernels_static_LDFLAGS = -all-static
