/* What an MPI type holds. It makes no MPI call for float and double, which the threads of a
 * program that asked for no thread support may add up. */
#include "exact.h"

static size_t parts_of_fortran_type(MPI_Datatype type)
{
    int ignored, combiner = MPI_COMBINER_NAMED;
    if (type == MPI_REAL || type == MPI_DOUBLE_PRECISION) {
        return 1;
    }
    if (type == MPI_COMPLEX || type == MPI_DOUBLE_COMPLEX) {
        return 2;
    }
#if defined(MPI_REAL8) && defined(MPI_COMPLEX16)
    if (type == MPI_REAL4 || type == MPI_REAL8) {
        return 1;
    }
    if (type == MPI_COMPLEX8 || type == MPI_COMPLEX16) {
        return 2;
    }
#endif
    PMPI_Type_get_envelope(type, &ignored, &ignored, &ignored, &combiner);
    return combiner == MPI_COMBINER_F90_REAL ? 1 : combiner == MPI_COMBINER_F90_COMPLEX ? 2 : 0;
}

mpix_number_t mpix_number_in(MPI_Datatype type)
{
    if (type == MPI_DOUBLE || type == MPI_FLOAT) {
        return (mpix_number_t){type == MPI_DOUBLE ? sizeof(double) : sizeof(float), 1};
    }
    if (!type || type == MPI_DATATYPE_NULL) {
        return (mpix_number_t){0, 1};
    }
    int size = 0;
    size_t parts = type == MPI_C_DOUBLE_COMPLEX || type == MPI_C_FLOAT_COMPLEX
                           || type == MPI_CXX_DOUBLE_COMPLEX || type == MPI_CXX_FLOAT_COMPLEX
                       ? 2
                       : parts_of_fortran_type(type);
    PMPI_Type_size(type, &size);
    size_t bytes = parts ? (size_t) size / parts : 0;
    return bytes == sizeof(float) || bytes == sizeof(double) ? (mpix_number_t){bytes, parts}
                                                             : (mpix_number_t){0, 1};
}
