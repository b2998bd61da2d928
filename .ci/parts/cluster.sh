# Parts of .ci/full: a real Slurm, users' cases across hosts, and many nodes on a slow network.
# shellcheck shell=bash disable=SC2154

# On Debian 13, since it is PMIx 5 that names a rank's own node in another way than the others.
part_slurm() {
    prepare_chroot trixie
    in_chroot trixie "cd /avxplus && . contrib/packages.sh
        need iproute2 hostname slurmd slurmctld slurm-client slurm-wlm-basic-plugins
        contrib/quickstart build --enable-werror
        make -s -C build/test -j $(nproc) check TESTS=cluster/slurm.test" || { show_failures "$kept/trixie/avxplus/build"; false; }
    has_everything "$kept/trixie/avxplus/build"
}

part_field_hosts() {
    need iproute2
    contrib/quickstart build --enable-werror
    run_tests build field/hosts.test
}

# Wrong results fail it; the times are for the reader. test/cluster/speed names the variables that narrow it.
part_cluster_speed() {
    local results=$work/cluster-speed
    need iproute2 python3-matplotlib
    contrib/quickstart build --enable-werror
    quietly build/make.log make -C build/test -j "$(nproc)" check TESTS=
    rm -f "$results.csv"
    (cd build/test && AVXPLUS_CLUSTER_REPEAT_BELOW=${AVXPLUS_CLUSTER_REPEAT_BELOW:-1} ../../test/cluster/speed "$results.csv")
    /usr/bin/python3 test/cluster/summary.py "$results.csv" "$results.svg"
    echo "The times are in $results.csv, and their plot in $results.svg."
}
