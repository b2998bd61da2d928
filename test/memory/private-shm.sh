# Sourced after tap.sh: a /dev/shm in a private mount namespace, so that the machine's own is left alone.
# shellcheck shell=bash disable=SC2034,SC2154
isolate=(unshare --mount)
((EUID == 0)) || isolate+=(--map-root-user)

# "${mounting[@]}" SIZE COMMAND...
# shellcheck disable=SC2016
mounting=("${isolate[@]}" sh -c 'mount -t tmpfs -o "size=$0" tmpfs /dev/shm && exec "$@"')

# with_shm SIZE ...: as job.
with_shm() {
    local around=("${mounting[@]}" "$1")
    job "${@:2}"
}
no_namespace=$("${mounting[@]}" 16m true 2>/dev/null || echo "cannot mount a private /dev/shm here")

# Keeps the host's transport out, so that all that is used is ours.
apart="btl_${shared_memory}_backing_directory=$scratch"
