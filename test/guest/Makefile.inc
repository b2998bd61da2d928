# The host's other work and its error handlers, while we serve the reductions.
TESTS += guest/guest.test
check_PROGRAMS += bin/field_failures bin/field_guest

bin_field_failures_SOURCES = guest/failures.c
bin_field_failures_LDADD = $(plain_with_mpix)
bin_field_failures_LDFLAGS = -no-install
bin_field_guest_SOURCES = guest/guest.c
bin_field_guest_LDADD = $(plain)
