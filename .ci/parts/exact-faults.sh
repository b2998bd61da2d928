# Part of .ci/full's faults: the exact sums' carries, rounding and guards.
# shellcheck shell=bash

against_mpfr() { make -s bin/exact_kernels && bin/exact_kernels "$(bin/kernels | tail -n 1)" 1 12000; }

plant_in_exact() {
    local op=ompi/mca/op/avx
    local kernels=ompi/mpiext/reduce/exact/kernels sum=ompi/mpiext/reduce/exact/accumulator.c
    need libmpfr-dev
    plant "a carry that forgets its balance" $kernels/digits.h "(digit + (INT64_C(1) << 31))" "digit" against_mpfr
    plant "a merge that never carries" $sum "carry_if_loaded(into);" "" against_mpfr
    plant "a packed sum that drops its carries" $sum "carried = digit[i] >> EXACT_DIGIT_BITS;" "carried = 0;" against_mpfr
    plant "a carry lost before rounding" $sum "plain[count] = (uint32_t) carried;" "plain[count] = 0;" against_mpfr
    plant "ties rounded away from zero" $sum "(quarters & 3) + (mantissa & 1) > 2" "(quarters & 3) >= 2" against_mpfr
    plant "rounding blind to the lowest digits" $sum "below |= m->digit[i];" "" against_mpfr
    plant "an overflow that becomes a NaN" $sum "bits < format->infinity ? bits : format->infinity" "bits" against_mpfr
    plant "the caller's rounding mode in the levels" $op/isa/mode.h "_mm_setcsr(DEFAULT_MXCSR);" "_mm_setcsr(callers | DEFAULT_MXCSR);" against_mpfr
    plant "a window one bit too short" $kernels/levels.h "<= range.bottom" "<= range.bottom + 1" against_mpfr
    plant "products that underflow unseen" $kernels/levels.h "((v.x == 0) | (v.y == 0))" "(v.values == 0)" against_mpfr
    plant "wide terms that skip a carry" $kernels/scatter.h "    carry(acc);" "" against_mpfr
}
