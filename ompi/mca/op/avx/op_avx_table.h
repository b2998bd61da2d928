/* What one flavor of the kernels offers. Needs no Open MPI header. */
#ifndef OP_AVX_TABLE_H
#define OP_AVX_TABLE_H

#include <stddef.h>

/* Of those that one machine can run, the last is the best. */
typedef enum {
    OP_AVX_FLAVOR_SCALAR,
    OP_AVX_FLAVOR_AVX,
    OP_AVX_FLAVOR_AVX2,
    OP_AVX_FLAVOR_AVX512,
    OP_AVX_FLAVOR_NEON,
    OP_AVX_FLAVOR_COUNT
} op_avx_flavor_t;

static inline const char *op_avx_flavor_name(op_avx_flavor_t flavor)
{
    static const char *const names[] = {"scalar", "avx", "avx2", "avx512", "neon"};
    return names[flavor];
}

typedef enum {
    OP_AVX_SUM,
    OP_AVX_PROD,
    OP_AVX_MAX,
    OP_AVX_MIN,
    OP_AVX_LAND,
    OP_AVX_LOR,
    OP_AVX_LXOR,
    OP_AVX_BAND,
    OP_AVX_BOR,
    OP_AVX_BXOR,
    OP_AVX_MAXLOC,
    OP_AVX_MINLOC,
    OP_AVX_OP_COUNT
} op_avx_op_t;

/* The layout and meaning of one element. Many MPI types share a lane kind. */
typedef enum {
    LANE_NONE,
    LANE_I8,
    LANE_I16,
    LANE_I32,
    LANE_I64,
    LANE_U8,
    LANE_U16,
    LANE_U32,
    LANE_U64,
    /* Logicals of a Fortran compiler whose true is all ones. */
    LANE_MASK8,
    LANE_MASK16,
    LANE_MASK32,
    LANE_MASK64,
    LANE_BF16,
    LANE_F16,
    LANE_F32,
    LANE_F64,
    LANE_LONG_DOUBLE,
    LANE_F128,
    LANE_COMPLEX_F16,
    LANE_COMPLEX_F32,
    LANE_COMPLEX_F64,
    LANE_COMPLEX_LONG_DOUBLE,
    LANE_COMPLEX_F128,
    /* Pairs: the value's kind, then the index's. */
    LANE_I16_I32,
    LANE_I32_I32,
    LANE_I64_I32,
    LANE_F32_I32,
    LANE_F64_I32,
    LANE_LONG_DOUBLE_I32,
    LANE_F32_F32,
    LANE_F64_F64,
    LANE_COUNT
} op_avx_lane_t;

/* Kernels ignore these two arguments. They take them so that the dispatch table can point
 * straight at a kernel. */
struct ompi_datatype_t;
struct ompi_op_base_module_1_0_0_t;

/* inout[i] = in[i] op inout[i] */
typedef void op_avx_reduce2_fn(const void *in, void *inout, int *count,
                               struct ompi_datatype_t **type,
                               struct ompi_op_base_module_1_0_0_t *module);
/* out[i] = a[i] op b[i]. out may be a or b; no other overlap is allowed. */
typedef void op_avx_reduce3_fn(const void *a, const void *b, void *out, int *count,
                               struct ompi_datatype_t **type,
                               struct ompi_op_base_module_1_0_0_t *module);

typedef struct {
    op_avx_reduce2_fn *two;
    op_avx_reduce3_fn *three;
} op_avx_kernel_t;

/* Wide integer sums pass through doubles, which hold them exactly up to this divisor. */
#define OP_AVX_MAX_INTEGER_DIVISOR (1 << 20)

/* An average is widen, a plain sum over the ranks, then finish. */
typedef struct {
    /* One element becomes wide_per_element of these for the sum. */
    op_avx_lane_t wide_lane;
    int wide_per_element;
    /* NULL where the elements are summed as they are. */
    void (*widen)(const void *in, void *wide, size_t count);
    /* Divides and narrows. Without a widen step, sums may be out. */
    void (*finish)(const void *sums, void *out, size_t count, int divisor);
    /* Several steps in one pass, with the same bits. sum_pair widens both and adds them; it is NULL
     * where widen is. finish_pair goes on to divide and narrow; out may be a or b. */
    void (*sum_pair)(const void *a, const void *b, void *wide, size_t count);
    void (*finish_pair)(const void *a, const void *b, void *out, size_t count, int divisor);
} op_avx_average_t;

/* Entries for pairs that MPI does not define are zero. */
typedef struct {
    op_avx_flavor_t flavor;
    op_avx_kernel_t reduce[OP_AVX_OP_COUNT][LANE_COUNT];
    op_avx_average_t average[LANE_COUNT];
} op_avx_table_t;

extern const op_avx_table_t op_avx_table_scalar;
extern const op_avx_table_t op_avx_table_avx;
extern const op_avx_table_t op_avx_table_avx2;
extern const op_avx_table_t op_avx_table_avx512;
extern const op_avx_table_t op_avx_table_neon;

#endif
