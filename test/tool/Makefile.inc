# The avxplus command, and how the components load.
TESTS += tool/loading.test
check_PROGRAMS += bin/loading
bin_loading_SOURCES = tool/loading.c
