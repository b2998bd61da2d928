# Users' ops, and the types that they work on.
TESTS += user-ops/user-ops.test
check_PROGRAMS += bin/field_layouts bin/field_user_ops bin/field_user_types bin/user_ops
EXTRA_DIST += user-ops/large-vectors.test

bin_field_layouts_SOURCES = user-ops/layouts.c
bin_field_layouts_LDADD = $(plain)
bin_field_user_ops_SOURCES = user-ops/functions.c
bin_field_user_ops_LDADD = $(plain)
bin_field_user_types_SOURCES = user-ops/types.c
bin_field_user_types_LDADD = $(plain)
bin_user_ops_SOURCES = user-ops/sweep.c
