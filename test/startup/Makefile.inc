# How a job starts, and how its ranks agree on who serves.
TESTS += startup/mismatch.test
check_PROGRAMS += bin/field_records bin/field_start
EXTRA_DIST += startup/start.test

bin_field_records_SOURCES = startup/records.c
bin_field_records_LDADD = $(plain) -ldl
bin_field_start_SOURCES = startup/start.c
bin_field_start_LDADD = $(plain)
