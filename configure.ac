AC_PREREQ([2.69])
AC_INIT([avxplus], [1.2.0])
AC_CONFIG_SRCDIR([ompi/mca/op/avx/op_avx_functions.c])
AC_CONFIG_AUX_DIR([config])
AC_CONFIG_MACRO_DIR([config])
AC_CONFIG_HEADERS([avxplus_config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects no-define -Wall tar-ustar])
AM_SILENT_RULES([yes])

AVXPLUS_CHOOSE_PARTS
AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
AC_C_BIGENDIAN([AC_MSG_ERROR([avxplus needs a little-endian CPU])], [:], [:], [:])
AC_SEARCH_LIBS([dladdr], [dl])

AS_IF([test "$enable_components" = no], [AVXPLUS_USE_ANY_MPI], [
    AVXPLUS_FIND_HOST
    AVXPLUS_CHECK_HOST
])
AVXPLUS_COMPLETE_WRAPPER([$MPIFORT], [FC], [gfortran])
AVXPLUS_CHECK_FORTRAN([have_fortran], [use mpi])
AVXPLUS_CHECK_FORTRAN([have_fortran_f08], [use mpi_f08])
AVXPLUS_FIND_FORTRAN_OPENMP

m4_include([ompi/mca/op/avx/configure.m4])
OP_AVX_FLAVORS
AS_IF([test "$enable_components" != no], [OP_AVX_FIND_SLOTS([$ompi_op_header])])

# The exact sums have long chains of dependent steps, which gcc interleaves only if asked.
OP_AVX_KEEP_FLAGS([EXACT_FLAGS], [-fschedule-insns -fsched-pressure])
AC_SUBST([EXACT_FLAGS])

# Fast math on a link line would switch the whole process to flushing subnormals.
without_fast_math() { echo " $[]1 " | sed 's/ -Ofast / -O3 /g; s/ -ffast-math / /g; s/ -funsafe-math-optimizations / /g'; }
CFLAGS="`without_fast_math "$CFLAGS"`$OP_AVX_BASELINE_FLAGS"
LDFLAGS=`without_fast_math "$LDFLAGS"`

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AM_CFLAGS="-pthread -fvisibility=hidden -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter"
AS_IF([test "x$enable_werror" = xyes], [AM_CFLAGS="$AM_CFLAGS -Werror"])
AC_SUBST([AM_CFLAGS])
# A build for one Open MPI must load into another far enough to step aside.
LDFLAGS="$LDFLAGS -Wl,-z,lazy"
AVXPLUS_LINK_LIBMPI_ONLY

AC_DEFINE_UNQUOTED([AVXPLUS_VERSION], ["$PACKAGE_VERSION"], [Our version])
AC_DEFINE_UNQUOTED([AVXPLUS_MPIRUN], ["$MPIRUN"], [The host's launcher])
AC_DEFINE_UNQUOTED([AVXPLUS_HOST_SYSCONFDIR], ["$ompi_sysconfdir"], [Where the host keeps the site's parameters])
AS_IF([test -z "$coll_problem"], [AC_DEFINE([AVXPLUS_HAVE_COLL], [1], [Whether the coll components can be built])])

# The names that the components' Makefiles have in Open MPI's tree.
AC_SUBST([ompilibdir], ['${libdir}/openmpi'])
AC_SUBST([ompidatadir], ['${datadir}/avxplus'])
AM_CONDITIONAL([AVXPLUS_PLUGIN], [true])
AM_CONDITIONAL([MCA_BUILD_ompi_op_avx_DSO], [false])
AM_CONDITIONAL([MCA_BUILD_ompi_op_avxplus_DSO], [true])
AM_CONDITIONAL([AVXPLUS_BUILD_OP], [test "$enable_components" != no && test $host_has_avxplus = no])
AM_CONDITIONAL([AVXPLUS_BRINGS_KERNELS], [test $host_has_kernels = no])
m4_foreach_w([name], [mpix fused ordered], [AM_CONDITIONAL([MCA_BUILD_ompi_coll_]name[_DSO], [true])
])
AM_CONDITIONAL([MCA_BUILD_ompi_common_avxplus_DSO], [true])
# A component finds the engine beside itself, wherever the installation moves. Libtool is not told of
# that library, or it would link again at install time, to the prefix alone.
AC_SUBST([AVXPLUS_LINK_ENGINE],
         ["-Wl,\$(top_builddir)/ompi/mca/common/avxplus/.libs/libmca_common_avxplus.so -Wl,-rpath,'\$\$ORIGIN/..'"])
AM_CONDITIONAL([AVXPLUS_BUILD_COLL], [test -z "$coll_problem" && test $host_has_avxplus = no])
AM_CONDITIONAL([AVXPLUS_FORTRAN], [test $have_fortran = yes])
AM_CONDITIONAL([AVXPLUS_FORTRAN_F08], [test $have_fortran_f08 = yes])

flavors=scalar
for flavor in avx avx2 avx512 neon; do
    AS_VAR_IF([op_avx_have_$flavor], [yes], [flavors="$flavors $flavor"])
done
AS_IF([test -z "$coll_problem"], [have_coll=yes], [have_coll=no])
AC_SUBST([flavors])
AC_SUBST([have_coll])
AC_SUBST([have_fortran_f08])
AC_SUBST([host_has_avxplus])
AC_SUBST([host_has_kernels])
AC_SUBST([ompi_version])

AC_CONFIG_FILES([
    Makefile
    ompi/mca/op/avx/Makefile
    ompi/mca/op/avxplus/Makefile
    ompi/mca/common/avxplus/Makefile
    ompi/mca/coll/fused/Makefile
    ompi/mca/coll/mpix/Makefile
    ompi/mca/coll/ordered/Makefile
    ompi/mpiext/reduce/Makefile
    ompi/mpiext/reduce/cmake/config.cmake
    ompi/mpiext/reduce/cmake/version.cmake
    python/Makefile
    ompi/tools/avxplus/Makefile
    test/Makefile
    ompi/tools/verify/Makefile
    test/settings.sh
])
AC_OUTPUT

AS_IF([test "$enable_components" = no], [op_summary=no coll_summary=no],
      [test $host_has_avxplus = yes], [op_summary="already in this Open MPI" coll_summary=$op_summary],
      [test $have_coll = yes], [op_summary=yes coll_summary="mpix fused ordered"],
      [op_summary=yes coll_summary="left out, because $coll_problem"])
cat <<SUMMARY

avxplus $PACKAGE_VERSION
  MPI:              ${ompi_release:+Open MPI $ompi_release, }$MPICC
  Flavors:          $flavors
  Op component:     $op_summary
  Coll components:  $coll_summary
  Fortran modules:  mpi: $have_fortran, mpi_f08: $have_fortran_f08
  Prefix:           $prefix
SUMMARY
