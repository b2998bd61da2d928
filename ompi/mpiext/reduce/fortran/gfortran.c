/* The exact sums on gfortran's own array descriptors, whose layout is fixed since GCC 8.
 *
 * For a bind(C) interface, gfortran gives a section of a pointer to components the wrong strides,
 * and cannot compile a vector subscript. So with gfortran the modules call these. */
#include "arrays.h"

typedef struct {
    void *first;
    size_t offset, element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span; /* the unit of the strides, in bytes */
    struct {
        ptrdiff_t stride, lower_bound, upper_bound;
    } dim[];
} gfortran_array_t;

enum { GFORTRAN_LOGICAL = 2, GFORTRAN_REAL = 3, GFORTRAN_COMPLEX = 4 };

#pragma GCC visibility push(default)
void mpix_sum_exact_gnu_(const gfortran_array_t *x, const gfortran_array_t *sums,
                         const MPI_Fint *comm, MPI_Fint *error, const gfortran_array_t *mask,
                         const int *dim);
void mpix_dot_exact_gnu_(const gfortran_array_t *x, const gfortran_array_t *y,
                         const gfortran_array_t *dots, const MPI_Fint *comm, MPI_Fint *error,
                         const gfortran_array_t *mask, const int *dim);
void mpix_dotc_exact_gnu_(const gfortran_array_t *x, const gfortran_array_t *y,
                          const gfortran_array_t *dots, const MPI_Fint *comm, MPI_Fint *error,
                          const gfortran_array_t *mask, const int *dim);
void mpix_exact_add_gnu_(MPIX_Exact *acc, const gfortran_array_t *x, MPI_Fint *error,
                         const gfortran_array_t *mask);
void mpix_exact_add_dot_gnu_(MPIX_Exact *acc, const gfortran_array_t *x, const gfortran_array_t *y,
                             MPI_Fint *error, const gfortran_array_t *mask);
void mpix_exact_round_gnu_(const MPIX_Exact *acc, const gfortran_array_t *result, MPI_Fint *error);
#pragma GCC visibility pop

typedef CFI_CDESC_T(CFI_MAX_RANK) room_t;

static CFI_type_t standard_type(const gfortran_array_t *array)
{
    static const struct {
        int type;
        size_t bytes;
        CFI_type_t standard;
    } numbers[] = {{GFORTRAN_REAL, sizeof(float), CFI_type_float},
                   {GFORTRAN_REAL, sizeof(double), CFI_type_double},
                   {GFORTRAN_COMPLEX, 2 * sizeof(float), CFI_type_float_Complex},
                   {GFORTRAN_COMPLEX, 2 * sizeof(double), CFI_type_double_Complex}};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (array->type == numbers[i].type && array->element_bytes == numbers[i].bytes) {
            return numbers[i].standard;
        }
    }
    /* The first byte of a logical of any kind tells its value. */
    return array->type == GFORTRAN_LOGICAL ? CFI_type_Bool : CFI_type_other;
}

/* Where gfortran knows that a pointer is to components, it passes a copy. Else it passes a section
 * of it with a wrong address, to any procedure, and that looks just like the whole pointer. */
static void warn_of_sections(void)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_warned)) {
        fputs(
            "avxplus: an exact sum got a pointer to components of an array. If that was a section "
            "of the pointer, gfortran has passed the wrong elements. Pass a copy: (q(2:5)).\n",
            stderr);
    }
}

/* NULL for an absent array. */
static array_t *standard(const gfortran_array_t *array, room_t *room)
{
    if (!array) {
        return NULL;
    }
    CFI_cdesc_t *described = (CFI_cdesc_t *) room;
    described->base_addr = array->first;
    described->version = CFI_VERSION;
    described->rank = array->rank;
    described->type = standard_type(array);
    ptrdiff_t span = (ptrdiff_t) array->element_bytes;
    if (array->rank > 0 && array->first && array->span > span) {
        span = array->span;
        warn_of_sections();
    }
    for (int i = 0; i < array->rank; i++) {
        described->dim[i].extent = array->dim[i].upper_bound - array->dim[i].lower_bound + 1;
        described->dim[i].sm = array->dim[i].stride * span;
    }
    return described;
}

/* One that is absent, or not allocated, may come as a descriptor of nothing. */
static array_t *standard_mask(const gfortran_array_t *mask, room_t *room)
{
    return mask && mask->first ? standard(mask, room) : NULL;
}

void mpix_sum_exact_gnu_(const gfortran_array_t *x, const gfortran_array_t *sums,
                         const MPI_Fint *comm, MPI_Fint *error, const gfortran_array_t *mask,
                         const int *dim)
{
    room_t rooms[3];
    mpix_sum_exact_dim_f(standard(x, &rooms[0]), standard(sums, &rooms[1]), comm, error,
                         standard_mask(mask, &rooms[2]), dim);
}

void mpix_dot_exact_gnu_(const gfortran_array_t *x, const gfortran_array_t *y,
                         const gfortran_array_t *dots, const MPI_Fint *comm, MPI_Fint *error,
                         const gfortran_array_t *mask, const int *dim)
{
    room_t rooms[4];
    mpix_dot_exact_dim_f(standard(x, &rooms[0]), standard(y, &rooms[1]), standard(dots, &rooms[2]),
                         comm, error, standard_mask(mask, &rooms[3]), dim);
}

void mpix_dotc_exact_gnu_(const gfortran_array_t *x, const gfortran_array_t *y,
                          const gfortran_array_t *dots, const MPI_Fint *comm, MPI_Fint *error,
                          const gfortran_array_t *mask, const int *dim)
{
    room_t rooms[4];
    mpix_dotc_exact_dim_f(standard(x, &rooms[0]), standard(y, &rooms[1]), standard(dots, &rooms[2]),
                          comm, error, standard_mask(mask, &rooms[3]), dim);
}

void mpix_exact_add_gnu_(MPIX_Exact *acc, const gfortran_array_t *x, MPI_Fint *error,
                         const gfortran_array_t *mask)
{
    room_t rooms[2];
    mpix_exact_add_f(acc, standard(x, &rooms[0]), error, standard_mask(mask, &rooms[1]));
}

void mpix_exact_add_dot_gnu_(MPIX_Exact *acc, const gfortran_array_t *x, const gfortran_array_t *y,
                             MPI_Fint *error, const gfortran_array_t *mask)
{
    room_t rooms[3];
    mpix_exact_add_dot_f(acc, standard(x, &rooms[0]), standard(y, &rooms[1]), error,
                         standard_mask(mask, &rooms[2]));
}

void mpix_exact_round_gnu_(const MPIX_Exact *acc, const gfortran_array_t *result, MPI_Fint *error)
{
    room_t room;
    mpix_exact_round_f(acc, standard(result, &room), error);
}
