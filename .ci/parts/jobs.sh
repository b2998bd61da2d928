# Parts of .ci/full: a job across two hosts, and a real application.
# shellcheck shell=bash disable=SC2154

part_two_hosts() {
    need iproute2
    contrib/quickstart build --enable-werror
    run_tests build coll/two-hosts.test
}

# HPC Challenge checks its own results. The times are for the reader: a noisy machine cannot judge them.
part_application() {
    local round way start runner
    need hpcc
    contrib/quickstart build --enable-werror
    mkdir -p "$work/hpcc"
    cd "$work/hpcc" || return
    sed 's/^1000\( *Ns\)/2000\1/; s/^2\( *Ps\)/1\1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
    for round in 1 2 3; do
        for way in stock avxplus; do
            runner=()
            [[ $way == stock ]] || runner=("$OLDPWD/build/prefix/bin/avxplus" run)
            rm -f hpccoutf.txt
            start=$(date +%s%N)
            mpirun -n 2 --oversubscribe --mca op_avx_report rank0 "${runner[@]}" hpcc 2>"$way.report"
            echo "round $round, $way: $((($(date +%s%N) - start) / 1000000)) ms"
            grep -qx Success=1 hpccoutf.txt
            if grep FAILED hpccoutf.txt; then return 1; fi
        done
    done
    grep ' fused ' avxplus.report
}
