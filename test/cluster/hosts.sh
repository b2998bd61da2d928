# Sourced after tap.sh: hosts that are network namespaces on one bridge. Needs root.
# shellcheck shell=bash disable=SC2154
hosts=()
switch=avxswitch$$
# Switches coll/han on: above coll/tuned, and below us.
# shellcheck disable=SC2034
han=coll_han_priority=50

# Only this script starts processes in those namespaces.
end_processes() {
    local host
    for host in "${hosts[@]}"; do
        while ip netns pids "$host" | grep . | xargs kill -KILL 2>/dev/null; do sleep 0.1; done
    done
}

# mpirun_across OPTION...: from the first host. A daemon that outlived it would hold its output open.
mpirun_across() {
    local status=0
    "$scratch/remote" "${hosts[0]}" "timeout -k 5 $AVXPLUS_TEST_TIMEOUT $MPIRUN ${*@Q}" || status=$?
    ((status == 0)) || end_processes
    return $status
}

remove_hosts() {
    local namespace
    for namespace in "${hosts[@]}" "$switch"; do ip netns delete "$namespace"; done
    rm -rf "$scratch"
}

# With IPv6 off and no spanning tree, a wire carries only what the job sends.
# add_wire HOST_NUMBER NAME SUBNET
add_wire() {
    local host=${hosts[$1 - 1]} port=$2$1
    ip link add "$2" netns "$host" type veth peer name "$port" netns "$switch" &&
        ip -n "$switch" link set "$port" addrgenmode none && ip -n "$host" link set "$2" addrgenmode none &&
        ip -n "$switch" link set "$port" master switch up && ip -n "$host" address add "10.231.$3.$1/24" dev "$2" &&
        ip -n "$host" link set "$2" up
}

add_host() {
    local host=avx$1n$$
    ip netns add "$host" && hosts+=("$host") && ip -n "$host" link set lo up && add_wire "$1" wire 0
}

# make_hosts COUNT: fills the array `hosts`. Exits if it cannot, which fails the script.
make_hosts() {
    local i
    trap remove_hosts EXIT
    ip netns add "$switch" && ip -n "$switch" link add switch type bridge &&
        ip -n "$switch" link set switch addrgenmode none && ip -n "$switch" link set switch up || exit
    for ((i = 1; i <= $1; i++)); do add_host $i || exit; done

    # Stands in for ssh. Each host needs a name of its own too.
    cat >"$scratch/remote" <<END
#!/bin/sh
case " ${hosts[*]} " in *" \$1 "*) host=\$1 ;; *) exit 1 ;; esac
shift
exec ip netns exec \$host unshare --uts sh -c "hostname \$host; \$*"
END
    chmod +x "$scratch/remote"
    export OMPI_MCA_btl=self,$shared_memory,tcp OMPI_MCA_btl_tcp_if_include=wire \
        OMPI_MCA_plm_rsh_agent=$scratch/remote PRTE_MCA_plm_ssh_agent=$scratch/remote \
        UCX_TLS=tcp,self UCX_NET_DEVICES=wire FI_TCP_IFACE=wire
}

# across 5+1+3 [NAME=VALUE]... PROGRAM...: as job, with that many ranks on each host. Ranks are placed in
# blocks, or dealt round-robin if the variable `placement` is "node".
across() {
    local counts slots=() i
    IFS=+ read -r -a counts <<<"$1"
    for i in "${!counts[@]}"; do slots+=("${hosts[i]}:${counts[i]}"); done
    (
        # shellcheck disable=SC2317
        launch() { mpirun_across --bind-to none --map-by "${placement:-slot}" --host "$(IFS=,; echo "${slots[*]}")" "$@"; }
        job $(($1)) "${@:2}"
    )
}

# As across. UCX's and libfabric's TCP stand in for a fabric.
over_ucx() { across "$1" pml=ucx pml_ucx_tls=any pml_ucx_devices=any "${@:2}"; }
over_libfabric() { across "$1" pml=cm mtl=ofi "mtl_ofi_provider_include=tcp;ofi_rxm" "opal_common_ofi_provider_include=tcp;ofi_rxm" "${@:2}"; }

# The TCP packets with new data that a host has sent so far; the first host is number 0. Bare
# acknowledgements and resends are left out: timers cause them, so their number follows the machine's load.
data_packets_sent() {
    ip netns exec "${hosts[$1]}" nstat --ignore --noupdate --zeros TcpExtTCPOrigDataSent | awk '/DataSent/ { print $2 }'
}
