# Parts of .ci/full: many ranks, and uneven hosts.
# shellcheck shell=bash

part_full_node() {
    contrib/quickstart build --enable-werror
    run_tests build coll/full-node.test
}

part_three_hosts() {
    need iproute2
    contrib/quickstart build --enable-werror
    run_tests build cluster/three-hosts.test
}

part_many_hosts() {
    need iproute2
    contrib/quickstart build --enable-werror
    run_tests build cluster/algorithms.test
    test_in trixie 5.0 cluster/algorithms.test
}

# What calls send between simulated nodes, and with how many peers: for each number up to 130, and for some up to 4,096.
part_many_nodes() {
    contrib/quickstart build --enable-werror
    quietly build/make.log make -C build/test bin/sim_network bin/sim_bounds
    printf '%s\n' "2 100" "101 130" "500 500" "1000 1000" "1024 1024" | xargs -P "$(nproc)" -L 1 build/test/bin/sim_network
    printf '%s\n' "66 130" "500 500" "1000 1000" "1024 1024" "2047 2047" "3000 3000" "4095 4096" |
        xargs -P "$(nproc)" -L 1 build/test/bin/sim_bounds
}
