# Part of .ci/full: plants one fault at a time in a copy, and requires a test to catch each.
# shellcheck shell=bash disable=SC2154

# plant NAME FILE OLD NEW TEST...: the test is a command, run in the copy's test folder.
plant() {
    local file=$work/faults/$2 original flavor
    original=$(<"$file")
    [[ $original == *"$3"* ]] || die "'$1' no longer applies to $2"
    printf '%s\n' "${original/"$3"/"$4"}" >"$file"
    # Compiling a flavor is slow, so those that the test does not run are kept as they are.
    for flavor in ${untouched-}; do touch "$work/faults/build/ompi/mca/op/avx/op_avx_functions_$flavor.lo"; done
    quietly "$work/faults.log" make -j "$(nproc)" -C "$work/faults/build"
    quietly "$work/faults.log" make -j "$(nproc)" -C "$work/faults/build/test" check TESTS=
    if (cd "$work/faults/build/test" && "${@:5}") >"$work/faults.log" 2>&1 || ! grep -q FAILED "$work/faults.log"; then
        echo "FAIL: not caught: $1"
    else
        echo "PASS: caught $1: $(grep -m 1 FAILED "$work/faults.log" | cut -c 1-100)"
    fi
    printf '%s\n' "$original" >"$file"
}

in_job() { timeout 300 mpirun --oversubscribe -n "$1" --mca btl self,vader stage/bin/avxplus run "${@:2}"; }

avx512_kernels() {
    if bin/kernels | grep -q avx512; then
        bin/kernels --flavor avx512 --quick "$@"
    else
        make -s bin/kernels_static
        ../../test/datatype/in-bochs "$checkout/build/vmlinuz" bin/kernels_static --flavor avx512 --quick "$@" | grep FAILED && return 1
    fi
}

plant_in_kernels() {
    local op=ompi/mca/op/avx avx2=(bin/kernels --flavor avx2 --quick)
    untouched="scalar avx avx2" plant "an unmasked AVX-512 tail" $op/isa/vector.h "_mm512_maskz_loadu_epi8(first_bytes(bytes), from)" \
        "_mm512_loadu_si512(from)" avx512_kernels --op bxor
    untouched="scalar avx avx2" plant "AVX-512 stores that fill the padding" $op/isa/gaps.h "0x7777" "0xffff" avx512_kernels --op minloc
    untouched="scalar avx avx2" plant "a range instruction that drops NaNs" $op/kernels/quick.h "ordered_f##bits(a, b)," "-1," avx512_kernels --op max
    untouched="scalar avx avx2" plant "a signed compare in short AVX-512 calls" $op/kernels/narrow.h "max_epu64" "max_epi64" avx512_kernels --op max
    local untouched="scalar avx avx512"
    plant "a saturating add" $op/kernels/integer.h "return (vec) ((vu8) a + (vu8) b);" \
        "return (vec) (((vu8) a + (vu8) b) | (vu8) ((vu8) a + (vu8) b < (vu8) a));" "${avx2[@]}" --op sum
    plant "a signed compare" $op/op_avx_functions.c "max_u##bits," "max_i##bits," "${avx2[@]}" --op max
    plant "swapped operands" $op/kernels/loc.h "select64(a_is_first, a, b)" "select64(a_is_first, b, a)" "${avx2[@]}" --op maxloc
    plant "split pairs that break ties the wrong way" $op/kernels/split_pairs.h "(wins_tie & ~beats" "(~wins_tie & ~beats" "${avx2[@]}" --op minloc
    plant "a MAX that drops NaNs" $op/kernels/extremes.h "select_by_sign64(above_f64(a, b), a, b) | unordered_f64(a, b)" \
        "select_by_sign64(above_f64(a, b), a, b)" "${avx2[@]}" --op max
    plant "a quick pass blind to NaNs" $op/kernels/quick.h "BY_COMPARISON && odd)" "BY_COMPARISON && i == VEC_BYTES)" "${avx2[@]}" --op max
    plant "a quick pass blind to the flag" $op/kernels/quick.h "saw_nan ? start : stop" "stop" "${avx2[@]}" --op max
    plant "a quick pass that leaves the flag raised" $op/kernels/quick.h "saw_nan != was_raised" "was_raised" "${avx2[@]}" --op min
    plant "a quick pass that loses the caller's flag" $op/kernels/quick.h "saw_nan != was_raised" "saw_nan" "${avx2[@]}" --op min
    plant "a quick pass that traps" $op/kernels/quick.h "(callers & MXCSR_INVALID_IS_MASKED) &&" "" "${avx2[@]}" --op max
    plant "a quick pass blind to -0" $op/kernels/quick.h "larger ? winner : a)" "winner)" "${avx2[@]}" --op min
    plant "a quick pass that overwrites a NaN" $op/kernels/quick.h "*kept = io.a == io.out ? io.b : io.a, *other = io.a == io.out ? io.a : io.b" \
        "*kept = io.a, *other = io.b" "${avx2[@]}" --op max
    plant "a quick pass under denormals-are-zero" $op/kernels/quick.h "denormals_are_zero() ? at" "false ? at" "${avx2[@]}" --op min
    plant "a binary128 product that forgets its last bits" $op/kernels/extended/binary128.h "(lowest.low != 0)" "0" bin/binary128 avx2 1
    plant "a binary128 difference that forgets to borrow" $op/kernels/extended/binary128.h "word(rest != 0)" "word(0)" bin/binary128 avx2 1
    plant "a block sum that forgets its last bits" $op/kernels/extended/blocks.h "kept | sticky(lost)" "kept | sticky(lost & 0)" bin/binary128 avx2 1
    plant "a block product that forgets its last bits" $op/kernels/extended/blocks.h "ONES(LIMB)) | sticky(lost)" "ONES(LIMB)) | sticky(lost & 0)" bin/binary128 avx2 1
    plant "a block MAX blind to the low word" $op/kernels/extended/blocks.h "x.high - IS(x.low > y.low)" "x.high" bin/binary128 avx2 1
    plant "overwritten padding" $op/isa/gaps.h "lone_last_pair ? pairs" "lone_last_pair || bytes > 0 ? pairs" "${avx2[@]}" --op minloc
    plant "a truncating bfloat16" $op/kernels/half.h "drop_bits_rounding((vu32) v, 16)" "((vu32) v >> 16)" "${avx2[@]}" --type bf16
    plant "a reciprocal for a division" $op/kernels/average.h "(ff64) sums / (double) n" "(ff64) sums * (1.0 / n)" "${avx2[@]}" --op avg
}

plant_in_the_rest() {
    local op=ompi/mca/op/avx sums=(bin/collectives --op "SUM,AVG" --type "DOUBLE,INT")
    plant "a missing XGETBV check" $op/op_avx_cpu.c '{OP_AVX_FLAVOR_AVX, "OS-AVX-state", XCR0, 0x06},' "" bin/cpu_decoder
    plant "an unsigned MPI_OFFSET" $op/op_avx_module.c "? LANE_I64 : LANE_U64" "? LANE_U64 : LANE_U64" \
        in_job 2 bin/known_faults "$("$work/faults/build/test/bin/kernels" | tail -n 1)"
    plant "a wrong divisor in Exscan" ompi/avxplus/host/call.h "return ompi_comm_rank(call->comm);" "return ompi_comm_rank(call->comm) + 1;" in_job 3 "${sums[@]}"
}

make_copy_for_faults() {
    rm -rf "$work/faults" && mkdir "$work/faults"
    git ls-files | tar -c -T - | tar -x -C "$work/faults"
    (cd "$work/faults" && build_in build CFLAGS=-O1 "$@")
}

part_faults() {
    checkout=$PWD
    grep -qw avx512bw /proc/cpuinfo || need_emulator
    make_copy_for_faults
    plant_in_kernels
    plant_in_exact
    plant_in_the_rest
}

# The engine's faults need no SIMD flavor, and those are slow to compile.
part_engine_faults() {
    make_copy_for_faults --disable-avx
    plant_in_the_short_path
    plant_in_the_plans
    plant_in_the_protocol
}
