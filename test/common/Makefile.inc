# What the tests of several subjects share, and the test of tap.sh.
TESTS += common/checks.test
check_LTLIBRARIES += libplain.la libwatched.la
EXTRA_DIST += common/placed common/plain.sh

libplain_la_SOURCES = \
    common/call.c common/call.h common/reduction.c common/reduction.h common/scenario.c common/scenario.h
libwatched_la_SOURCES = \
    common/constructors.c common/constructors.h common/segments.h common/watched.c common/watched.h
