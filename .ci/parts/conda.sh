# Part of .ci/full: the README's first command in conda's Open MPI, which has no internal headers.
# shellcheck shell=bash disable=SC2154

# need_mirror: $kept/mirror, with the source of Debian 12's and Debian 13's Open MPI as release tarballs.
need_mirror() {
    local source version tarball
    need bzip2
    contrib/fetch-ompi-source "$kept/openmpi-4"
    if [[ ! -d $kept/openmpi-5 ]]; then
        prepare_chroot trixie
        in_chroot trixie "/avxplus/contrib/fetch-ompi-source $kept/openmpi-5"
    fi
    for source in openmpi-4 openmpi-5; do
        version=$(version_of_source "$kept/$source")
        tarball=$kept/mirror/v${version%.*}/openmpi-$version.tar.bz2
        mkdir -p "${tarball%/*}"
        [[ -f $tarball ]] || { tar -C "$kept" -cjf "$tarball.draft" "$source" && mv "$tarball.draft" "$tarball"; }
    done
}

version_of_source() { sed -n 's/^\(major\|minor\|release\)=//p' "$1/VERSION" | paste -s -d.; }

# in_conda VERSION COMMAND...: as after `conda activate`, with no compiler cache and nothing else set.
in_conda() {
    env -i "HOME=$PWD" "PATH=$kept/conda-$1/bin:/usr/bin:/bin" OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
        "OMPI_SRC_MIRROR=file://$kept/mirror" "${@:2}"
}

shows_gain() {
    in_conda "$1" contrib/quickstart demo | tee shown
    grep -q "^  MPI: *Open MPI $1, $kept/conda-$1/" shown && grep -q " fused " shown &&
        awk '/^That is .* times/ { gain = $3 } END { exit !(gain > 1) }' shown
}

# demo_in_conda VERSION: in a new environment and a new copy of the checkout, where it leaves the shell.
demo_in_conda() {
    local start
    rm -rf "$kept/conda-$1" "$kept/demo-$1"
    need_conda "$1"
    copy_checkout "$kept/demo-$1"
    cd "$kept/demo-$1" || exit
    start=$SECONDS
    verify "$1: the demo shows the gain" shows_gain "$1"
    grep "^That is" shown
    echo "The demo took $((SECONDS - start)) s. It aims at under 360."
}

# After the demo on 5.0.7, as a user who has switched to an environment with 5.0.11.
beside_later_release() {
    local tool=build/prefix/bin/avxplus mismatch="built for Open MPI 5.0.7, but this is Open MPI 5.0.11"
    need_conda 5.0.11
    verify "enable fails beside a later release" refuses "$mismatch" in_conda 5.0.11 $tool enable
    verify "so does info" refuses "$mismatch" in_conda 5.0.11 $tool info
    verify "enable works in its own environment" in_conda 5.0.7 $tool enable
    verify "and so does check" in_conda 5.0.7 mpirun -n 2 --oversubscribe $tool check
    verify "check fails in the other" refuses "$mismatch" in_conda 5.0.11 mpirun -n 2 --oversubscribe $tool check
    in_conda 5.0.11 OMPI_CC=gcc mpicc examples/allreduce.c -o later
    verify "a job runs there" in_conda 5.0.11 mpirun -n 2 --oversubscribe ./later
    verify "unless it asks for determinism" refuses "cannot honour coll_ordered_enable" \
        in_conda 5.0.11 mpirun -n 2 --oversubscribe --mca coll_ordered_enable 1 ./later
}

part_conda() {
    has_micromamba || return 0
    need_mirror
    (demo_in_conda "$(version_of_source "$kept/openmpi-4")")
    demo_in_conda "$(version_of_source "$kept/openmpi-5")"
    beside_later_release
}
