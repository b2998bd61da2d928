# Sourced after tap.sh: a Slurm whose two nodes are hosts.sh's hosts. Needs root.
# shellcheck shell=bash disable=SC2154
# shellcheck source=test/cluster/hosts.sh
. "$source_root/test/cluster/hosts.sh"

export SLURM_CONF=$scratch/slurm/slurm.conf

# on_node 0|1 COMMAND...: with the node's host name, and with an /etc/hosts and a /dev/shm of its own.
on_node() {
    # shellcheck disable=SC2016
    nsenter "--net=/run/netns/${hosts[$1]}" unshare --uts --mount sh -ec \
        'hostname "$0"; mount --bind "$1" /etc/hosts; mount -t tmpfs none /dev/shm; shift; exec "$@"' \
        "${host_names[$1]}" "$scratch/slurm/hosts" "${@:2}" </dev/null
}

stop_slurm() {
    end_processes
    rm -rf "$scratch/slurm"
}

configure_slurm() {
    local i folder=$scratch/slurm
    mkdir -p "$folder/state" "${node_names[@]/#/$folder/}"
    echo "127.0.0.1 localhost" >"$folder/hosts"
    echo CgroupPlugin=disabled >"$folder/cgroup.conf"
    printf '%s\n' ClusterName=test "SlurmctldHost=${host_names[0]%%.*}(10.231.0.1)" SlurmUser=root \
        AuthType=auth/none CredType=cred/none ProctrackType=proctrack/linuxproc TaskPlugin=task/none \
        "StateSaveLocation=$folder/state" "SlurmdSpoolDir=$folder/%n" "TmpFS=$folder/%n" "SlurmdPidFile=$folder/%n.pid" \
        "SlurmctldPidFile=$folder/controller.pid" SlurmdParameters=config_overrides ReturnToService=2 KillWait=1 >"$SLURM_CONF"
    for i in 0 1; do
        echo "10.231.0.$((i + 1)) ${host_names[i]} ${node_names[i]} ${host_names[i]%%.*}" >>"$folder/hosts"
        echo "NodeName=${node_names[i]} NodeHostname=${host_names[i]} NodeAddr=10.231.0.$((i + 1)) CPUs=4" >>"$SLURM_CONF"
    done
    echo "PartitionName=all Nodes=ALL Default=YES State=UP" >>"$SLURM_CONF"
}

# start_slurm NODE_NAME HOST_NAME: in both, # stands for the node's number. It replaces an earlier Slurm.
start_slurm() {
    local i
    ((${#hosts[@]})) || make_hosts 2
    trap 'stop_slurm; remove_hosts' EXIT
    stop_slurm
    node_names=("${1/\#/1}" "${1/\#/2}") host_names=("${2/\#/1}" "${2/\#/2}")
    configure_slurm
    (on_node 0 slurmctld -D &>"$scratch/slurm/controller.log" &)
    for i in 0 1; do (on_node $i slurmd -D -N "${node_names[i]}" &>"$scratch/slurm/node$i.log" &); done
    for ((i = 0; i < 60; i++)); do
        sleep 0.5
        [[ $(on_node 0 sinfo -h -t idle -o %D 2>/dev/null) != 2 ]] || return 0
    done
    tail "$scratch"/slurm/*.log
    return 1
}

# under_srun RANKS [NAME=VALUE]... PROGRAM...: as job, on both nodes, dealt as the variable `distribution` says.
under_srun() {
    local ranks=$1 settings=()
    shift
    while [[ $1 == *=* ]]; do
        settings+=("OMPI_MCA_$1")
        shift
    done
    on_node 0 env "${settings[@]}" timeout -k 5 "$AVXPLUS_TEST_TIMEOUT" \
        srun --mpi=pmix --nodes 2 --ntasks "$ranks" --ntasks-per-node $(((ranks + 1) / 2)) \
        --distribution "${distribution:-block}" --kill-on-bad-exit "$tool" run "$@"
}
