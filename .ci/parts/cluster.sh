# Part of .ci/full: many nodes on a slow network.
# shellcheck shell=bash disable=SC2154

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
