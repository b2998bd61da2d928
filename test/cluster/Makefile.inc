# Rigs of several nodes, for .ci/run and .ci/full. Their scripts build the programs.
EXTRA_DIST += cluster/slow-hosts.sh cluster/slurm.sh cluster/algorithms.test cluster/check.test \
    cluster/slurm.test cluster/speed cluster/summary.py
EXTRA_PROGRAMS += bin/cluster_timing bin/switch

bin_cluster_timing_SOURCES = cluster/timing.c
bin_cluster_timing_LDADD = libfield.la $(AVXPLUS_LIBMPI) -lm
bin_switch_SOURCES = cluster/switch.c
bin_switch_LDADD = -lm
