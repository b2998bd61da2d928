# --disable-components: the library alone, for any MPI. Its compiler wrapper does all the compiling.

# Comes before AC_PROG_CC.
AC_DEFUN([AVXPLUS_CHOOSE_PARTS], [
    AC_ARG_ENABLE([components], [AS_HELP_STRING([--disable-components],
                  [build only libmpix_reduce and its modules, for the MPI of mpicc, whichever it is])],
                  [], [enable_components=yes])
    AC_ARG_VAR([MPIFORT], [the MPI's Fortran compiler wrapper])
    AS_IF([test "$enable_components" = no], [
        AS_CASE([$with_ompi], [""|yes], [], [MPICC=$with_ompi/bin/mpicc])
        AC_PATH_PROGS([MPICC], [${MPICC:-mpicc}])
        AS_IF([test -z "$MPICC"], [AC_MSG_ERROR([found no mpicc. Install an MPI, or name its C compiler with MPICC=COMMAND.])])
        AVXPLUS_COMPLETE_WRAPPER([$MPICC], [CC], [cc])
        AS_IF([! wrapper_says=`$MPICC --version 2>&1`],
              [AC_MSG_ERROR([$MPICC cannot run its compiler. Install that, or name another in MPICH_CC or OMPI_CC. It said:
$wrapper_says])])
        CC=${WRAPPER_ENV:+env$WRAPPER_ENV }$MPICC
    ])
    AM_CONDITIONAL([AVXPLUS_COMPONENTS], [test "$enable_components" != no])
])

AC_DEFUN([AVXPLUS_USE_ANY_MPI], [
    AC_MSG_CHECKING([whether $MPICC builds a program for MPI 3])
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[MPI_Count n = 0; return PMPI_Get_library_version(0, (int *) &n);]])],
                   [AC_MSG_RESULT([yes])],
                   [AC_MSG_RESULT([no])
                    AC_MSG_ERROR([$MPICC cannot build a program for MPI 3.0 or later; see config.log])])

    # Debian has mpicc.mpich and mpifort.mpich side by side with Open MPI's.
    mpi_folder=`AS_DIRNAME(["$MPICC"])`
    mpi_suffix=`basename "$MPICC" | sed -n 's/^mpicc//p'`
    AC_PATH_PROGS([MPIFORT], [mpifort$mpi_suffix mpif90$mpi_suffix ftn], [false], [$mpi_folder])
    AM_CPPFLAGS='-D_GNU_SOURCE -I$(top_srcdir)'
    coll_problem="--disable-components was given" host_has_avxplus=no host_has_kernels=no
])
