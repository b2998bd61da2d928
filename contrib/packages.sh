# Sourced by the scripts that need Debian packages.
# shellcheck shell=bash

say() { printf '\n== %s\n' "$*"; }
die() { printf '%s: %s\n' "${0##*/}" "$*" >&2; exit 1; }
is_debian() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

# need PACKAGE[=COMMAND]...: installs the missing ones. Off Debian it lists those whose command is
# missing, and fails.
need() {
    local item missing=() sudo=()
    for item; do
        if is_debian; then
            dpkg-query -W -f '${db:Status-Status}\n' "${item%=*}" 2>/dev/null | grep -qx installed ||
                missing+=("${item%=*}")
        elif [[ $item == *=* ]] && ! command -v "${item#*=}" >/dev/null; then
            missing+=("${item#*=} (Debian's ${item%=*})")
        fi
    done
    ((${#missing[@]})) || return 0
    is_debian || die "please install:$(printf '\n  %s' "${missing[@]}")"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "please run as root: apt-get install ${missing[*]}"
        sudo=(sudo)
    fi
    say "Installing ${missing[*]}"
    "${sudo[@]}" apt-get update -qq || true # one unreachable source need not stop the others
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends --no-upgrade "${missing[@]}" >/dev/null
}

# Open MPI is installed only if there is none, so that a site's own stays as it is.
need_build_tools() {
    need gcc=gcc libc6-dev make=make perl=perl autoconf=autoconf automake=automake \
        libtool=libtoolize pkg-config=pkg-config
    OMPI_CC=gcc MPICH_CC=gcc mpicc -E -include mpi.h -x c /dev/null >/dev/null 2>&1 || need openmpi-bin=mpirun libopenmpi-dev=mpicc
    # Debian's Open MPI 6 headers include PMIx's, but its package does not depend on them.
    if is_debian && [[ $(command -v mpicc) -ef /usr/bin/mpicc.openmpi ]]; then need libpmix-dev; fi
}

# A CPU without AVX-512 runs those kernels in Bochs, under a kernel that is unpacked, not installed.
need_emulator() {
    need bochs bochs-term bochsbios vgabios isolinux syslinux-common xorriso cpio
    mkdir -p build
    if [[ ! -f build/vmlinuz ]]; then
        local work image
        work=$(mktemp -d)
        image=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: \(linux-image-.*\)/\1/p')
        if (cd "$work" && apt-get download -qq "$image" 2>/dev/null && dpkg-deb -x ./*.deb .); then
            find "$work" -type f -name 'vmlinuz*' -exec cp {} build/vmlinuz \;
        fi
        rm -rf "$work"
    fi
}

allow_mpirun_as_root() { export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1; }

# quietly LOG COMMAND...: shows the output only if the command fails.
quietly() {
    local log=$1
    shift
    "$@" >"$log" 2>&1 || { tail -n 40 "$log" >&2; die "'$*' failed; see $log"; }
}
