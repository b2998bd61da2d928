# Parts of .ci/full: many ranks, and uneven hosts.
# shellcheck shell=bash

part_full_node() {
    contrib/quickstart build --enable-werror
    run_tests build coll/full-node.test
}

part_three_hosts() {
    need iproute2
    contrib/quickstart build --enable-werror
    run_tests build coll/three-hosts.test
}
