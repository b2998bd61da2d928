# Parts of .ci/full: many nodes on a slow network. Wrong results fail them; the times are for the reader.
# shellcheck shell=bash disable=SC2154

build_for_cluster() {
    need iproute2 python3-matplotlib
    contrib/quickstart build --enable-werror
    quietly build/make.log make -C build/test -j "$(nproc)" check TESTS=
}

# time_on_cluster FILE.csv: test/cluster/speed names the variables that narrow it.
time_on_cluster() {
    rm -f "$1"
    (cd build/test && AVXPLUS_CLUSTER_REPEAT_BELOW=${AVXPLUS_CLUSTER_REPEAT_BELOW:-1} ../../test/cluster/speed "$1")
}

part_cluster_speed() {
    local results=$work/cluster-speed
    build_for_cluster
    time_on_cluster "$results.csv"
    /usr/bin/python3 test/cluster/summary.py "$results.csv" "$results.svg"
    echo "The times are in $results.csv, and their plot in $results.svg."
}

part_short_calls() {
    local results=$work/short-calls
    build_for_cluster
    AVXPLUS_CLUSTER_SHAPES=$(echo {2,3,4,5,7,8,10,12,13,14,16,17,20,24,28,31,32}x1) AVXPLUS_CLUSTER_CALLS=Allreduce \
        AVXPLUS_CLUSTER_SIZES=16 time_on_cluster "$results.csv"
    /usr/bin/python3 -B test/cluster/short_calls.py "$results.csv" "$results.png"
    echo "The times are in $results.csv, and their plot in $results.png."
}

# The model's latency is the one that the slow network was built to have, so other networks must vouch for its choices.
part_other_delays() {
    local delay results
    build_for_cluster
    for delay in 1000 100000; do
        results=$work/delay-$delay.csv
        AVXPLUS_CLUSTER_DELAY_US=$delay AVXPLUS_CLUSTER_SHAPES="4x1 12x1 7x2" AVXPLUS_CLUSTER_SIDES="avxplus tuned stock" \
            AVXPLUS_CLUSTER_CALLS="Allreduce Reduce_scatter_block Reduce" AVXPLUS_CLUSTER_SIZES="16 4K 16K 64K 256K" \
            AVXPLUS_CLUSTER_REPEAT_BELOW=0.1 time_on_cluster "$results"
        /usr/bin/python3 test/cluster/summary.py "$results"
    done
}

time_solver_on_cluster() (
    cd build/test || exit
    # shellcheck source=test/common/plain.sh
    . ../../test/common/plain.sh
    # shellcheck source=test/cluster/slow-hosts.sh
    . ../../test/cluster/slow-hosts.sh
    make_slow_hosts 16
    AVXPLUS_TEST_TIMEOUT=300
    local stock solver=(env "PYTHONPATH=$(petsc_path)" /usr/bin/python3 "$source_root/contrib/petsc/laplacian.py" cg 2 1)
    stock=$(across "$(layout_of 16x1)" mpi_avxplus_enable=0 "${solver[@]}")
    reported across "$(layout_of 16x1)" "${solver[@]}"
    rows | grep '^MPI_Allreduce ordered'
    awk -v stock="${stock#* }" '{ printf "cg: %.1f s on stock, %.1f s with avxplus: %.2fx\n", stock / 1e6, $2 / 1e6, stock / $2 }' "$output"
)

part_cluster_application() {
    need python3-petsc4py-real
    build_for_cluster
    time_solver_on_cluster
}
