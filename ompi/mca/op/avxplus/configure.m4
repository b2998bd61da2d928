# For a build inside Open MPI's source tree. The coll components' Makefiles need these names too.
AC_DEFUN([MCA_ompi_op_avxplus_CONFIG], [
    AC_CONFIG_FILES([ompi/mca/op/avxplus/Makefile])
    AM_CONDITIONAL([AVXPLUS_PLUGIN], [false])
    AM_CONDITIONAL([AVXPLUS_BRINGS_KERNELS], [false])
    AC_SUBST([AVXPLUS_LIBMPI], ['$(top_builddir)/ompi/lib$(OMPI_LIBMPI_NAME).la'])
    $1
])
