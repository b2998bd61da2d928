# AVXPLUS_COMPLETE_WRAPPER(wrapper, CC or FC, the machine's compiler)
# conda's wrappers name compilers that their packages do not bring. Such a wrapper gets the machine's,
# unless the user has chosen one. Run it as `env $WRAPPER_ENV wrapper`.
AC_DEFUN([AVXPLUS_COMPLETE_WRAPPER], [
    AS_IF([test -z "$OMPI_$2$MPICH_$2" && ! "$1" --version >&AS_MESSAGE_LOG_FD 2>&1], [
        export OMPI_$2=$3 MPICH_$2=$3
        WRAPPER_ENV="$WRAPPER_ENV OMPI_$2=$3 MPICH_$2=$3"
    ])
    AC_SUBST([WRAPPER_ENV])
])
