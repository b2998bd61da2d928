# The avxplus command, and how the components load.
TESTS += tool/commands.test tool/tune.test tool/enable.test tool/loading.test tool/compare.test
TESTS += tool/other-host.test
EXTRA_DIST += tool/common.sh tool/manual.test tool/slow_scans.c
check_PROGRAMS += bin/loading
bin_loading_SOURCES = tool/loading.c
