/* Stand-in for a header that ompi/op/op.h includes and Open MPI does not install. */
#ifndef OMPI_FINT_2_INT_H
#define OMPI_FINT_2_INT_H

#define OMPI_INT_2_FINT(value) ((MPI_Fint) (value))
#define OMPI_FINT_2_INT(value) ((int) (value))

#endif
