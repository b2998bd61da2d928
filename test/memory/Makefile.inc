# Buffers, the bounds on memory, running out of it, and the memory checkers.
TESTS += memory/buffers.test
check_PROGRAMS += bin/field_buffers bin/field_starving bin/shared_memory
EXTRA_DIST += memory/private-shm.sh memory/sanitized.test

bin_field_buffers_SOURCES = memory/buffers.c
bin_field_buffers_LDADD = $(plain)
# It stands in for malloc.
bin_field_starving_SOURCES = memory/starving.c
bin_field_starving_LDADD = $(plain_with_mpix)
bin_field_starving_LDFLAGS = -no-install -export-dynamic
# It stands in for functions that the components call.
bin_shared_memory_SOURCES = memory/shared_memory.c
bin_shared_memory_LDFLAGS = -export-dynamic
