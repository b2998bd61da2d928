# The collectives: their results and paths, under strain, and from each language.
TESTS += coll/clients.test coll/communicators.test coll/mistakes.test coll/random-brief.test
check_PROGRAMS += bin/collectives bin/field_communicators bin/mistakes bin/random bin/stress
EXTRA_DIST += coll/client.F90 coll/client.py coll/full-node.test coll/random.test

bin_collectives_SOURCES = coll/collectives.c
bin_field_communicators_SOURCES = coll/communicators.c
bin_field_communicators_LDADD = $(plain)
bin_mistakes_SOURCES = coll/mistakes.c
bin_random_SOURCES = coll/random.c
bin_stress_SOURCES = coll/stress.c
