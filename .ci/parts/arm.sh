# Part of .ci/full: 64-bit Arm. It cross-compiles against Debian 13's Open MPI, and runs under qemu.
# shellcheck shell=bash disable=SC2154

arm=$(realpath "$work")/arm
arm_root=$(realpath "$work")/trixie-arm64

# The packages are only unpacked, since their scripts would run for minutes under emulation.
prepare_arm_root() {
    local mirror
    [[ ! -f $arm_root/ready ]] || return 0
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed 1q)
    rm -rf "$arm_root"
    quietly "$work/mmdebstrap.log" mmdebstrap --variant=extract --architectures=arm64 \
        --include=base-files,bash,coreutils,dash,grep,libc-bin,mawk,sed,libmpfr-dev,libopenmpi-dev,libpmix-dev,openmpi-bin \
        trixie "$arm_root" "$mirror"
    ln -s mawk "$arm_root/usr/bin/awk"
    cp "$arm_root/usr/share/base-passwd/passwd.master" "$arm_root/etc/passwd"
    cp /etc/hosts "$arm_root/etc"
    touch "$arm_root/ready"
}

# in_arm_root COMMAND: only the command's own user namespace hands Arm programs to qemu. That CPU
# has no SVE, so Open MPI runs its NEON code.
in_arm_root() {
    # shellcheck disable=SC2016
    kept=$kept unshare --user --map-root-user --mount bash -ec "$(declare -f in_chroot)"'
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
        in_chroot trixie-arm64 "export QEMU_CPU=neoverse-n1; $0"' "$1"
}

# What configure asks of the host, it asks through these, which name its folders as we see them.
write_arm_wrappers() {
    local program
    mkdir -p "$arm/host/bin"
    for program in mpicc.openmpi ompi_info; do
        cat >"$arm/host/bin/${program%.*}" <<END
#!/bin/sh
qemu-aarch64-static -cpu neoverse-n1 -L '$arm_root' '$arm_root/usr/bin/$program' "\$@" |
    sed -E 's#(^| |-L)/usr/#\1$arm_root/usr/#g'
END
        chmod +x "$arm/host/bin/${program%.*}"
    done
}

make_for_arm() {
    quietly "$arm/make.log" make -j "$(nproc)" -C "$arm/build"
    quietly "$arm/make.log" make -j "$(nproc)" -C "$arm/build/test" settings.sh install-stage \
        bin/{binary128,exact,exact_kernels,kernel_addresses,kernels,known_faults,pairs,promises}
}

# Debian's cross compiler looks in its own C library before the one of --sysroot.
build_for_arm() {
    local libraries=$arm_root/usr/lib/aarch64-linux-gnu
    write_arm_wrappers
    copy_checkout "$arm/source"
    [[ -x $arm/source/configure ]] || (cd "$arm/source" && quietly "$arm/autogen.log" ./autogen.pl)
    mkdir -p "$arm/build"
    [[ -f $arm/build/Makefile ]] || (cd "$arm/build" &&
        quietly configure.log ../source/configure --enable-werror --host=aarch64-linux-gnu "--build=$(gcc -dumpmachine)" \
            "--with-ompi=$arm/host" MPIRUN=/usr/bin/mpirun.openmpi "CC=aarch64-linux-gnu-gcc --sysroot=$arm_root -B$libraries" "CFLAGS=-O2 -g1" \
            "CPPFLAGS=-isystem $arm_root/usr/include/aarch64-linux-gnu -isystem $arm_root/usr/include -isystem $libraries/pmix2/include" \
            "LDFLAGS=-L$libraries -Wl,-rpath-link,$libraries")
    make_for_arm
    has_everything "$arm/build"
}

# What Arm must agree with: the digests of this machine's own build.
write_native_digests() {
    contrib/quickstart build --enable-werror >/dev/null
    quietly "$arm/make.log" make -j "$(nproc)" -C build/test settings.sh install-stage bin/{exact,kernels,promises}
    (cd build/test && ../../test/datatype/arm.test --digests) >"$arm/build/test/native-digests"
}

test_on_arm() {
    in_arm_root "cd '$arm/build/test' && AVXPLUS_TEST_ONLY='${AVXPLUS_TEST_ONLY-}' ../../source/test/datatype/arm.test" >"$arm/tests.log"
    grep -q '^1\.\.[1-9]' "$arm/tests.log"
    sed -n 's/^ok [0-9]* - /PASS: /p; s/^not ok [0-9]* - /FAIL: /p' "$arm/tests.log"
    ! grep -B 30 '^not ok' "$arm/tests.log"
}

# The faults are in different kernels, so one build serves for all.
plant_on_arm() {
    local isa=$arm/source/ompi/mca/op/avx/isa name
    sed -i 's/vminq_f##bits/vminnmq_f##bits/' "$isa/compare.h"
    sed -i 's/FPCR_FLUSH = 1 << 24/FPCR_FLUSH = 1 << 19/; s/"msr fpcr, xzr"/""/' "$isa/mode.h"
    sed -i 's/{ return rounds_to_nearest(); }/{ return true; }/' "$isa/resize.h"
    touch "$arm/build/ompi/mca/op/avx/op_avx_functions_scalar.lo" "$arm/build/ompi/mpiext/reduce/exact_scalar.lo"
    quietly "$arm/make.log" make -C "$arm/build/ompi/mca/op/avx"
    quietly "$arm/make.log" make -C "$arm/build/ompi/mpiext/reduce" libexact.la
    quietly "$arm/make.log" make -C "$arm/build/test" bin/{kernels,exact_kernels}
    # caught NAME PROGRAM ARG...
    caught() {
        if in_arm_root "cd '$arm/build/test' && ${*:2}" >"$arm/fault.log" 2>&1 || ! grep -q FAILED "$arm/fault.log"; then
            echo "FAIL: not caught: $1"
        else
            echo "PASS: caught $1: $(grep -m 1 FAILED "$arm/fault.log" | cut -c 1-100)"
        fi
    }
    local sweep=(bin/kernels --flavor neon --quick)
    caught "a MIN that drops NaNs" "${sweep[@]}" --op min --type f64
    caught "a MAX that flushes subnormals" "${sweep[@]}" --op max --type f32
    caught "a float16 that follows the rounding mode" "${sweep[@]}" --op sum --type f16
    caught "exact sums in the caller's rounding mode" bin/exact_kernels neon 1 1000
    for name in compare mode resize; do cp "ompi/mca/op/avx/isa/$name.h" "$isa"; done
}

model_arm() {
    in_arm_root "cd '$arm/build/test' && OMPI_MCA_btl=self bin/kernel_addresses" >"$arm/addresses"
    test/datatype/model_neon.py "$arm/build/ompi/mca/op/avx/.libs" "$arm_root" "$arm/addresses"
}

part_arm() {
    need mmdebstrap qemu-user-static gcc-aarch64-linux-gnu libc6-dev-arm64-cross llvm-19 python3
    prepare_arm_root
    build_for_arm
    write_native_digests
    test_on_arm
    model_arm
    plant_on_arm
}
