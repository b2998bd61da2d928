# Jobs on several hosts and their rigs, for .ci/run and .ci/full. Their scripts build the programs.
EXTRA_DIST += cluster/slow-hosts.sh cluster/slurm.sh cluster/algorithms.test cluster/check.test \
    cluster/slurm.test cluster/speed cluster/summary.py cluster/hosts.sh cluster/hosts.test \
    cluster/scale.test cluster/short_calls.py cluster/three-hosts.test cluster/transports.test cluster/two-hosts.test
EXTRA_PROGRAMS += bin/cluster_scale bin/cluster_timing bin/switch

bin_cluster_scale_SOURCES = cluster/scale.c
bin_cluster_scale_LDADD = $(plain)
bin_cluster_timing_SOURCES = cluster/timing.c
bin_cluster_timing_LDADD = $(plain) -lm
bin_switch_SOURCES = cluster/switch.c
bin_switch_LDADD = -lm
