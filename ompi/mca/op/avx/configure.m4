# Finds each flavor's compiler flags, and what the host's dispatch table holds.

# OP_AVX_KEEP_FLAGS(variable, flags): appends the flags that the compiler accepts in silence.
AC_DEFUN([OP_AVX_KEEP_FLAGS], [
    op_avx_saved_CFLAGS=$CFLAGS
    for op_avx_flag in m4_normalize([$2]); do
        CFLAGS="-Werror $op_avx_flag"
        AC_COMPILE_IFELSE([AC_LANG_SOURCE([[int probe(void);]])], [$1="$$1 $op_avx_flag"])
    done
    CFLAGS=$op_avx_saved_CFLAGS
])

# OP_AVX_FLAVOR(NAME, name, prerequisite result, flags, header, test body): sets op_avx_have_<name>.
AC_DEFUN([OP_AVX_FLAVOR], [
    AC_ARG_ENABLE([$2], [AS_HELP_STRING([--disable-$2], [leave out the $2 flavor and those above it])])
    AC_MSG_CHECKING([whether the $2 flavor can be built])
    op_avx_have_$2=no
    op_avx_saved_CFLAGS=$CFLAGS
    CFLAGS="$CFLAGS $OP_AVX_SCALAR_FLAGS $4"
    AS_IF([test "$3" = yes && test "x$enable_$2" != xno],
          [AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <$5>
                                             char bytes[129];]], [$6])],
                          [op_avx_have_$2=yes])])
    CFLAGS=$op_avx_saved_CFLAGS
    AC_MSG_RESULT([$op_avx_have_$2])
    AC_SUBST([OP_AVX_$1_FLAGS], ["$OP_AVX_SCALAR_FLAGS $4"])
    AC_DEFINE_UNQUOTED([OP_AVX_HAVE_$1], [`test $op_avx_have_$2 = yes && echo 1 || echo 0`],
                       [Whether the $2 flavor is built])
    AM_CONDITIONAL([OP_AVX_HAVE_$1], [test $op_avx_have_$2 = yes])
])

AC_DEFUN([OP_AVX_FLAVORS], [
    AS_CASE([$host_cpu], [x86_64], [op_avx_x86=yes], [op_avx_x86=no])
    AS_CASE([$host_cpu], [aarch64], [op_avx_arm=yes], [op_avx_arm=no])

    # These follow the packager's CFLAGS on every command line, and so overrule them.
    OP_AVX_BASELINE_FLAGS=
    OP_AVX_KEEP_FLAGS([OP_AVX_BASELINE_FLAGS],
                      [-fno-fast-math -fno-cx-limited-range -fno-cx-fortran-rules -ffp-contract=off])
    AS_IF([test $op_avx_x86 = yes],
          [OP_AVX_KEEP_FLAGS([OP_AVX_BASELINE_FLAGS],
                             [-march=x86-64 -mfpmath=sse -mno-sse3 -mno-bmi -mno-bmi2 -mno-lzcnt -mno-movbe])])

    # The vectorizer is off because gcc's fuses complex products despite -ffp-contract=off.
    OP_AVX_SCALAR_FLAGS=$OP_AVX_BASELINE_FLAGS
    OP_AVX_KEEP_FLAGS([OP_AVX_SCALAR_FLAGS],
                      [-O2 -ftrapping-math -frounding-math -fno-tree-vectorize -fno-slp-vectorize -fno-lto
                       -fno-stack-protector -falign-functions=64 -falign-loops=32])
    AS_IF([test $op_avx_x86 = yes],
          [OP_AVX_KEEP_FLAGS([OP_AVX_SCALAR_FLAGS],
                             [-mtune=generic -mno-avx256-split-unaligned-load -mno-avx256-split-unaligned-store])])
    # Or gcc makes each load, whose alignment it cannot know, from single bytes. Linux serves the
    # rare one that is not aligned.
    AS_CASE([$host_cpu], [riscv64], [OP_AVX_KEEP_FLAGS([OP_AVX_SCALAR_FLAGS], [-mno-strict-align -mtune=size])])
    AC_SUBST([OP_AVX_SCALAR_FLAGS])

    OP_AVX_FLAVOR([AVX], [avx], [$op_avx_x86], [-mavx], [immintrin.h], [[
        __m256 v = _mm256_castsi256_ps(_mm256_loadu_si256((const void *) (bytes + 1)));
        return _mm256_movemask_ps(_mm256_add_ps(v, v));]])
    OP_AVX_FLAVOR([AVX2], [avx2], [$op_avx_have_avx], [-mavx2 -mf16c], [immintrin.h], [[
        __m256i v = _mm256_loadu_si256((const void *) (bytes + 1));
        return _mm256_movemask_ps(_mm256_cvtph_ps(_mm256_castsi256_si128(_mm256_mullo_epi32(v, v))));]])
    OP_AVX_FLAVOR([AVX512], [avx512], [$op_avx_have_avx2],
                  [-mavx512f -mavx512bw -mavx512dq -mavx512vl -mf16c], [immintrin.h], [[
        __m512i v = _mm512_mullo_epi64(_mm512_loadu_si512(bytes + 1), _mm512_maskz_loadu_epi8(7, bytes));
        return _mm512_movepi64_mask(v);]])
    OP_AVX_FLAVOR([NEON], [neon], [$op_avx_arm], [-DOP_AVX_NEON], [arm_neon.h], [[
        float64x2_t v = vreinterpretq_f64_u8(vld1q_u8((const void *) (bytes + 1)));
        return vmaxvq_f64(vfmaq_f64(v, v, v)) > 0;]])
])

# OP_AVX_FIND_SLOTS(the host's ompi/mca/op/op.h): these are members of an enum, which C cannot test for.
AC_DEFUN([OP_AVX_FIND_SLOTS], [
    m4_foreach_w([op_avx_slot], [LONG SHORT_FLOAT C_FLOAT128_COMPLEX], [
        AS_IF([grep 'OMPI_OP_BASE_TYPE_]op_avx_slot[,' "$1" >/dev/null], [op_avx_has_slot=1], [op_avx_has_slot=0])
        AC_DEFINE_UNQUOTED([OP_AVX_HAS_SLOT_]op_avx_slot, [$op_avx_has_slot], [Whether the op table has this slot])
    ])
])

# OP_AVX_FIND_OBSTACLE(the host's ompi/mca/op/op.h): leaves op_avx_obstacle empty if the kernels can be right.
AC_DEFUN([OP_AVX_FIND_OBSTACLE], [
    op_avx_obstacle=
    AS_CASE([$host_os], [linux*], [], [op_avx_obstacle="it knows the CPU's state and long double only on Linux"])
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
        #if !defined(__GNUC__) || defined(__INTEL_COMPILER) || defined(__NVCOMPILER) || defined(__PGI)
        #error the kernels rely on the vectors and the floating-point flags of gcc or clang
        #endif
        _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(long) == 8, "");]])],
        [], [op_avx_obstacle="it needs gcc or clang, and a little-endian CPU of 64 bits"])
    AS_IF([! grep 'ompi_op_base_handler_fn_1_0_0_t)(const void \*, void \*, int \*,' "$1" >/dev/null],
          [op_avx_obstacle="the op table's functions take other arguments than the kernels"])
])

# MCA_ompi_op_avx_CONFIG(action if it can be built, action if not)
AC_DEFUN([MCA_ompi_op_avx_CONFIG], [
    AC_CONFIG_FILES([ompi/mca/op/avx/Makefile])
    OP_AVX_FLAVORS
    OP_AVX_FIND_SLOTS([$srcdir/ompi/mca/op/op.h])
    OP_AVX_FIND_OBSTACLE([$srcdir/ompi/mca/op/op.h])
    AS_IF([test -z "$op_avx_obstacle"], [$1], [
        AC_MSG_NOTICE([op/avx is left out, because $op_avx_obstacle])
        $2
    ])
])
