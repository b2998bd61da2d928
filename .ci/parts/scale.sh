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
}

# What calls send between simulated nodes, for each number up to 130 and for about a thousand.
part_many_nodes() {
    contrib/quickstart build --enable-werror
    quietly build/make.log make -C build/test bin/sim_network
    printf '%s\n' "2 100" "101 130" "1000 1000" "1024 1024" | xargs -P "$(nproc)" -L 1 build/test/bin/sim_network
}
