# The report of who served each call.
TESTS += report/report.test
check_PROGRAMS += bin/report
EXTRA_DIST += report/verify.py

bin_report_SOURCES = report/known_calls.c
bin_report_LDADD = $(top_builddir)/ompi/mpiext/reduce/libmpix_reduce.la $(AVXPLUS_LIBMPI)
bin_report_LDFLAGS = -no-install
