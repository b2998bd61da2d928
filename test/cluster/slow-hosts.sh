# Sourced after tap.sh: hosts.sh's hosts, whose ranks talk over a slow network. Needs root.
# shellcheck shell=bash disable=SC2154
# shellcheck source=test/cluster/hosts.sh
. "$source_root/test/cluster/hosts.sh"

# By default the wire holds 25 KB in flight, about what 200 Gbit/s holds in a microsecond, so
# algorithms rank as on a fast fabric. At 100 Mbit/s two CPUs no longer keep up with 40 ranks.
mbits=${AVXPLUS_CLUSTER_MBITS:-20} delay_us=${AVXPLUS_CLUSTER_DELAY_US:-10000}

# With Linux's defaults one would time TCP's slow start and its small windows.
open_windows() {
    local buffers="4096 8388608 8388608"
    ip -n "$1" -batch - <<END &&
link set slow addrgenmode none
link set slow mtu 9000 txqueuelen 20000 up
address add 10.232.0.$2/24 dev slow noprefixroute
route add 10.232.0.0/24 dev slow initcwnd 400 initrwnd 400 congctl reno
END
        ip netns exec "$1" sh -ec "cd /proc/sys/net/ipv4
            echo $buffers >tcp_rmem; echo $buffers >tcp_wmem; echo 0 >tcp_slow_start_after_idle"
}

# make_slow_hosts COUNT: as make_hosts, and `across` then runs jobs on them. Host N has the address
# 10.232.0.N on the interface `slow`, which MPI's messages take. The launcher keeps the fast `wire`.
# The switch ends with the shell that calls this.
make_slow_hosts() {
    local i word
    make -s -C "$build_root/test" bin/switch >&2 || exit
    make_hosts "$1"
    mkfifo "$scratch/switch"
    "$bin/switch" slow "$mbits" "$delay_us" "${hosts[@]}" >"$scratch/switch" &
    disown
    read -r word <"$scratch/switch" && [[ $word == ready ]] || exit
    for i in "${!hosts[@]}"; do open_windows "${hosts[i]}" $((i + 1)) || exit; done
    export OMPI_MCA_btl_tcp_if_include=slow OMPI_MCA_oob_tcp_if_include=wire PRTE_MCA_prte_if_include=wire
}

# Prints the layout of a shape: 3x2 is 2+2+2, and 5+1+3 stays as it is.
layout_of() {
    local i layout=${1#*x}
    if [[ $1 == *x* ]]; then
        for ((i = 1; i < ${1%x*}; i++)); do layout+=+${1#*x}; done
    fi
    echo "$layout"
}
