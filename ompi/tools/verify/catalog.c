#include "catalog.h"

#include <string.h>
#include <strings.h>

#ifdef AVXPLUS_PLUGIN
#include <mpi-ext.h>

#include "ompi/mpiext/reduce/mpix_reduce.h"

/* Open MPI 4.1 lacks these, and the tool must start there to say that it was built for another. */
#ifdef MPIX_C_FLOAT16
#pragma weak ompi_mpi_short_float
#pragma weak ompi_mpi_c_short_float_complex
#endif
#endif

enum { MAX_TYPES = 96 };

static mpi_type_t types[MAX_TYPES];
static int type_count;

/* An MPI may name a type that it lacks, or give it another size than is usual. */
static void add_type(const char *name, MPI_Datatype handle, op_avx_lane_t lane, type_group_t group)
{
    MPI_Aint lower_bound, extent = 0;
    if (handle != MPI_DATATYPE_NULL) {
        MPI_Type_get_extent(handle, &lower_bound, &extent);
    }
    if ((size_t) extent == formats[lane].extent && is_ieee(&formats[lane])) {
        types[type_count++] = (mpi_type_t){name, handle, &formats[lane], group};
    }
}

#define ADD(type, lane, group) add_type(#type, type, LANE_##lane, group)

static void add_c_types(void)
{
    ADD(MPI_INT8_T, I8, C_INTEGER);
    ADD(MPI_INT16_T, I16, C_INTEGER);
    ADD(MPI_INT32_T, I32, C_INTEGER);
    ADD(MPI_INT64_T, I64, C_INTEGER);
    ADD(MPI_UINT8_T, U8, C_INTEGER);
    ADD(MPI_UINT16_T, U16, C_INTEGER);
    ADD(MPI_UINT32_T, U32, C_INTEGER);
    ADD(MPI_UINT64_T, U64, C_INTEGER);
    ADD(MPI_SIGNED_CHAR, I8, C_INTEGER);
    ADD(MPI_SHORT, I16, C_INTEGER);
    ADD(MPI_INT, I32, C_INTEGER);
    ADD(MPI_LONG, I64, C_INTEGER);
    ADD(MPI_LONG_LONG, I64, C_INTEGER);
    ADD(MPI_UNSIGNED_CHAR, U8, C_INTEGER);
    ADD(MPI_UNSIGNED_SHORT, U16, C_INTEGER);
    ADD(MPI_UNSIGNED, U32, C_INTEGER);
    ADD(MPI_UNSIGNED_LONG, U64, C_INTEGER);
    ADD(MPI_UNSIGNED_LONG_LONG, U64, C_INTEGER);
    ADD(MPI_AINT, I64, OTHER_INTEGER);
    ADD(MPI_OFFSET, I64, OTHER_INTEGER);
    ADD(MPI_COUNT, I64, OTHER_INTEGER);
    ADD(MPI_FLOAT, F32, FLOATING);
    ADD(MPI_DOUBLE, F64, FLOATING);
    ADD(MPI_LONG_DOUBLE, LONG_DOUBLE, FLOATING);
    ADD(MPI_C_FLOAT_COMPLEX, COMPLEX_F32, FLOATING);
    ADD(MPI_C_DOUBLE_COMPLEX, COMPLEX_F64, FLOATING);
    ADD(MPI_C_LONG_DOUBLE_COMPLEX, COMPLEX_LONG_DOUBLE, FLOATING);
    ADD(MPI_CXX_FLOAT_COMPLEX, COMPLEX_F32, FLOATING);
    ADD(MPI_CXX_DOUBLE_COMPLEX, COMPLEX_F64, FLOATING);
    ADD(MPI_CXX_LONG_DOUBLE_COMPLEX, COMPLEX_LONG_DOUBLE, FLOATING);
    ADD(MPI_C_BOOL, U8, LOGICAL);
    ADD(MPI_CXX_BOOL, U8, LOGICAL);
    ADD(MPI_BYTE, U8, BYTE);
    ADD(MPI_CHAR, I8, CHARACTER);
    ADD(MPI_SHORT_INT, I16_I32, PAIRED);
    ADD(MPI_2INT, I32_I32, PAIRED);
    ADD(MPI_LONG_INT, I64_I32, PAIRED);
    ADD(MPI_FLOAT_INT, F32_I32, PAIRED);
    ADD(MPI_DOUBLE_INT, F64_I32, PAIRED);
    ADD(MPI_LONG_DOUBLE_INT, LONG_DOUBLE_I32, PAIRED);
}

static void add_fortran_types(void)
{
    ADD(MPI_INTEGER, I32, OTHER_INTEGER);
    ADD(MPI_REAL, F32, FLOATING);
    ADD(MPI_DOUBLE_PRECISION, F64, FLOATING);
    ADD(MPI_COMPLEX, COMPLEX_F32, FLOATING);
    ADD(MPI_DOUBLE_COMPLEX, COMPLEX_F64, FLOATING);
    ADD(MPI_LOGICAL, I32, LOGICAL);
    ADD(MPI_CHARACTER, U8, CHARACTER);
    ADD(MPI_2INTEGER, I32_I32, PAIRED);
    ADD(MPI_2REAL, F32_F32, PAIRED);
    ADD(MPI_2DOUBLE_PRECISION, F64_F64, PAIRED);
#ifdef MPI_INTEGER8
    ADD(MPI_INTEGER1, I8, OTHER_INTEGER);
    ADD(MPI_INTEGER2, I16, OTHER_INTEGER);
    ADD(MPI_INTEGER4, I32, OTHER_INTEGER);
    ADD(MPI_INTEGER8, I64, OTHER_INTEGER);
    ADD(MPI_REAL4, F32, FLOATING);
    ADD(MPI_REAL8, F64, FLOATING);
    ADD(MPI_COMPLEX8, COMPLEX_F32, FLOATING);
    ADD(MPI_COMPLEX16, COMPLEX_F64, FLOATING);
#endif
#if defined(OPEN_MPI) && defined(MPI_LOGICAL8)
    ADD(MPI_LOGICAL1, I8, LOGICAL);
    ADD(MPI_LOGICAL2, I16, LOGICAL);
    ADD(MPI_LOGICAL4, I32, LOGICAL);
    ADD(MPI_LOGICAL8, I64, LOGICAL);
#endif
#ifdef MPI_REAL16
    ADD(MPI_REAL16, F128, FLOATING);
    ADD(MPI_COMPLEX32, COMPLEX_F128, FLOATING);
#endif
}

const mpi_type_t *mpi_types(int *count)
{
    if (type_count == 0) {
        add_c_types();
        add_fortran_types();
#ifdef AVXPLUS_PLUGIN
#ifdef MPIX_C_FLOAT16
        ADD(MPIX_C_FLOAT16, F16, FLOATING);
#endif
#ifdef MPIX_C_SHORT_FLOAT_COMPLEX
        ADD(MPIX_C_SHORT_FLOAT_COMPLEX, COMPLEX_F16, FLOATING);
#endif
        ADD(MPIX_FLOAT16, F16, EXTENSION);
        ADD(MPIX_BFLOAT16, BF16, EXTENSION);
#endif
    }
    *count = type_count;
    return types;
}

const mpi_type_t *mpi_type_named(const char *name)
{
    int count;
    for (const mpi_type_t *type = mpi_types(&count); count-- > 0; type++) {
        if (filter_accepts(name, type->name)) {
            return type;
        }
    }
    return NULL;
}

MPI_Op mpi_op(int op)
{
    const MPI_Op handles[] = {MPI_SUM,  MPI_PROD, MPI_MAX, MPI_MIN,  MPI_LAND,   MPI_LOR,
                              MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
#ifdef AVXPLUS_PLUGIN
    if (op >= OP_AVG) {
        return (MPI_Op[]){MPIX_AVG, MPIX_SUM_WIDE, MPIX_MAX, MPIX_MIN}[op - OP_AVG];
    }
#endif
    return handles[op];
}

bool is_standard_pair(int op, const mpi_type_t *type)
{
    type_group_t group = type->group;
    bool integer = group == C_INTEGER || group == OTHER_INTEGER;
    if (!op_is_defined(op, type->format) || group == CHARACTER) {
        return false;
    }
    if (op >= OP_AVG) {
        return integer || group == FLOATING || group == EXTENSION;
    }
    if (op >= OP_AVX_LAND && op <= OP_AVX_LXOR) {
        return group == C_INTEGER || group == LOGICAL;
    }
    return integer || group == FLOATING || group == PAIRED || (group == BYTE && op >= OP_AVX_BAND);
}

static const char *without_prefix(const char *name)
{
    return name
           + (strncasecmp(name, "MPI_", 4) == 0    ? 4
              : strncasecmp(name, "MPIX_", 5) == 0 ? 5
                                                   : 0);
}

bool filter_accepts(const char *filter, const char *name)
{
    name = without_prefix(name);
    for (const char *word = filter; word; word = strchr(word, ',') ? strchr(word, ',') + 1 : NULL) {
        const char *bare = without_prefix(word);
        if (strcspn(bare, ",") == strlen(name) && strncasecmp(bare, name, strlen(name)) == 0) {
            return true;
        }
    }
    return !filter;
}
