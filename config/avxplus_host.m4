# Finds the Open MPI to build against, and what can be built safely against it.

# One value from ompi_info's parsable output.
AC_DEFUN([AVXPLUS_HOST_FACT], [`printf '%s\n' "$ompi_facts" | sed -n 's/^$1://p' | sed 1q`])

AC_DEFUN([AVXPLUS_FIND_HOST], [
    AC_ARG_WITH([ompi], [AS_HELP_STRING([--with-ompi=DIR], [the Open MPI installed in DIR @<:@default: that of mpicc@:>@])])
    AC_ARG_VAR([MPICC], [the MPI's C compiler wrapper])
    alone_advice="For exact sums alone, on any MPI, use --disable-components."
    ompi_advice="Install Open MPI 4.1, 5.0 or 6.0 (Debian: apt install openmpi-bin libopenmpi-dev), or name one with --with-ompi=DIR.
$alone_advice"
    AS_CASE([$with_ompi],
            [""|yes], [AC_PATH_PROGS([MPICC], [${MPICC:-mpicc}])],
            [MPICC=$with_ompi/bin/mpicc])
    AS_IF([test ! -x "$MPICC"], [AC_MSG_ERROR([found no ${MPICC:-mpicc}. $ompi_advice])])

    AVXPLUS_COMPLETE_WRAPPER([$MPICC], [CC], [cc])

    AC_MSG_CHECKING([the version of Open MPI])
    ompi_release=`"$MPICC" --showme:version 2>&1 | sed -n 's/.*: Open MPI \(@<:@0-9a-z.@:>@*\).*/\1/p' | sed 1q`
    AC_MSG_RESULT([${ompi_release:-none}])
    ompi_version=${ompi_release%%@<:@a-z@:>@*}
    AS_CASE([$ompi_version],
            [4.1.*|5.0.*|6.0.*], [],
            [""], [AC_MSG_ERROR([$MPICC is not Open MPI's. $ompi_advice])],
            [AC_MSG_ERROR([Open MPI $ompi_release is not supported. $ompi_advice])])
    AC_DEFINE_UNQUOTED([AVXPLUS_BUILT_FOR], ["$ompi_release"], [The host's version])

    # Debian adds .openmpi where several MPIs are installed.
    ompi_bindir=`AS_DIRNAME(["$MPICC"])`
    AC_PATH_PROGS([MPIRUN], [mpirun.openmpi mpirun], [mpirun], [$ompi_bindir])
    # Debian 11's mpifort.openmpi is broken, so the suffix is that of mpicc.
    AC_PATH_PROGS([MPIFORT], [mpifort`basename "$MPICC" | sed -n 's/^mpicc//p'` mpifort], [false], [$ompi_bindir])
    AC_PATH_PROG([OMPI_INFO], [ompi_info], [], [$ompi_bindir$PATH_SEPARATOR$PATH])
    AS_IF([test -z "$OMPI_INFO"], [AC_MSG_ERROR([found no ompi_info. $ompi_advice])])
    ompi_facts=`"$OMPI_INFO" --parsable --all 2>/dev/null | grep -E '^(path|options?|bindings|mca:op:avx|mca:op:avxplus):'`

    ompi_sysconfdir=AVXPLUS_HOST_FACT([path:sysconfdir])

    # As system folders, so that warnings in the host's headers are not ours.
    ompi_includes=
    for folder in `"$MPICC" --showme:incdirs`; do
        AS_IF([test "$folder" != /usr/include], [ompi_includes="$ompi_includes -isystem $folder"])
        AS_IF([test -f "$folder/openmpi/opal_config.h"], [ompi_includes="$ompi_includes -isystem $folder/openmpi"])
    done
    AC_SUBST([AVXPLUS_LIBMPI], [`"$MPICC" --showme:link`])
    ompi_libdir=AVXPLUS_HOST_FACT([path:libdir])
    AS_CASE([$ompi_libdir], [""|/usr/lib*], [], [LDFLAGS="$LDFLAGS -L$ompi_libdir -Wl,-rpath,$ompi_libdir"])
])

# The host's headers include those of PMIx, hwloc and libevent. They are looked for beside the very
# libraries that the host loads, since another copy on the machine may be of another version.
AC_DEFUN([AVXPLUS_FIND_DEPENDENCIES], [
    ompi_loads=`ldd "$ompi_libdir/libmpi.so" "$OMPI_INFO" 2>/dev/null`
    dependency_options=
    m4_foreach([dependency], [[pmix, pmix, pmix.h], [hwloc, hwloc, hwloc.h], [libevent, event_core, event.h]],
               [AVXPLUS_FIND_DEPENDENCY(dependency)])
])

# AVXPLUS_FIND_DEPENDENCY(Open MPI's name for it, library, header)
AC_DEFUN([AVXPLUS_FIND_DEPENDENCY], [
    library=`printf '%s\n' "$ompi_loads" | sed -n 's/.*lib$2@<:@.-@:>@.* => \(\/.*\) (0x.*/\1/p' | sed 1q`
    library=`readlink -f "$library"`
    for folder in "${library%/*/*}" "${library%/*/*/*}"; do
        AS_IF([test -n "$library" && test -f "$folder/include/$3"], [
            dependency_options="$dependency_options --with-$1=$folder"
            AS_IF([test "$folder" != /usr], [ompi_includes="$ompi_includes -isystem $folder/include"])
            break
        ])
    done
])

# Headers from the source. A host that installed none of its internal headers also lacks those that
# its configure generated, so the source is configured here as the host was; nothing is compiled.
AC_DEFUN([AVXPLUS_USE_HOST_SOURCE], [
    AS_IF([test "$with_ompi_src" = download || test -f "$with_ompi_src"], [
        AS_IF([$SHELL "$srcdir/config/unpack-host-source" "$with_ompi_src" "$ompi_release" host-source], [],
              [AC_MSG_ERROR([found no source of Open MPI $ompi_release, for the reason above. Try again, or $tarball_advice])])
        with_ompi_src=host-source
    ])
    AS_IF([test ! -f "$with_ompi_src/ompi/op/op.h"],
          [AC_MSG_ERROR([--with-ompi-src=$with_ompi_src is neither "download", nor a file, nor an Open MPI source tree])])
    with_ompi_src=`cd "$with_ompi_src" && pwd`
    source_version=`sed -n 's/^\(major\|minor\|release\)=//p' "$with_ompi_src/VERSION" | paste -s -d. -`
    AS_IF([test "$source_version" != "$ompi_version"],
          [AC_MSG_ERROR([$with_ompi_src holds Open MPI $source_version, but $MPICC belongs to $ompi_release; $source_advice])])

    generated=$with_ompi_src
    AS_IF([test $ompi_has_headers = no && test ! -f "$generated/opal/include/opal_config.h"], [
        generated=`realpath -m "${HOST_HEADERS:-host-headers}"`
        AC_MSG_NOTICE([generating Open MPI's headers in $generated; this takes a few minutes])
        AS_IF([printf '%s\n' "$ompi_facts" | CC="$CC" $SHELL "$srcdir/config/generate-host-headers" "$with_ompi_src" "$generated" $dependency_options],
              [], [AC_MSG_ERROR([Open MPI's configure failed; see $generated/configure.log])])
    ])
    for folder in "$generated" "$with_ompi_src"; do
        ompi_includes="$ompi_includes -idirafter $folder -idirafter $folder/opal/include -idirafter $folder/ompi/include"
        AS_IF([test -d "$with_ompi_src/orte"], [ompi_includes="$ompi_includes -idirafter $folder/orte/include"])
        AVXPLUS_USE_BUNDLED([pmix], [3rd-party/openpmix/include])
        AVXPLUS_USE_BUNDLED([hwloc], [opal/mca/hwloc/hwloc201/hwloc/include 3rd-party/hwloc-*/include])
        AVXPLUS_USE_BUNDLED([libevent], [opal/mca/event/libevent2022/libevent opal/mca/event/libevent2022/libevent/include
                                         3rd-party/libevent-*/include])
    done
])

# AVXPLUS_USE_BUNDLED(library, its header folders below $folder): the source's own copy, for a host
# whose copy has no headers. It must precede the system's.
AC_DEFUN([AVXPLUS_USE_BUNDLED], [
    AS_CASE([$dependency_options], [*--with-$1=*], [], [
        for bundled in m4_foreach_w([below], [$2], ["$folder"/below ]); do
            AS_IF([test -d "$bundled"], [ompi_includes="$ompi_includes -isystem $bundled"])
        done
    ])
])

# AVXPLUS_TRY_HOST(definitions, sources): finds every header that the sources include, then compiles
# the components' own load-time check and runs it, leaving what went wrong in $problem.
AC_DEFUN([AVXPLUS_TRY_HOST], [
    saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
    CPPFLAGS="$CPPFLAGS -D_GNU_SOURCE -I$srcdir $ompi_includes -idirafter $srcdir/config/include"
    LIBS="$AVXPLUS_LIBMPI $LIBS"
    problem=
    AC_LANG_CONFTEST([AC_LANG_SOURCE([[$1
#include "ompi/avxplus/plugin/host_check.h"
int main(void) { return !avxplus_host_matches(); }]])])
    mv conftest.c host-probe.c
    sed -i '/define PACKAGE/d' host-probe.c
    AS_IF([! { $CC $CPPFLAGS $CFLAGS -E $2 >/dev/null &&
               $CC $CPPFLAGS $CFLAGS -o host-probe host-probe.c $LDFLAGS $LIBS; } >host-probe.log 2>&1],
          [problem="its headers do not compile:`sed -n 's/.*error://p' host-probe.log | sed 1q`"],
          [test $cross_compiling = no && ! ./host-probe >>host-probe.log 2>&1],
          [problem="its headers do not match its library's structure layout"])
    cat host-probe.log >&AS_MESSAGE_LOG_FD
    rm -f host-probe host-probe.c host-probe.log
    CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
])

AC_DEFUN([AVXPLUS_CHECK_HOST], [
    AC_ARG_WITH([ompi-src], [AS_HELP_STRING([--with-ompi-src=download|FILE|DIR],
                [the source of that same Open MPI, for a host that did not install all its internal headers:
                 fetched, a release tarball, or a folder])])
    AS_IF([test "$with_ompi_src" = no], [with_ompi_src=])
    AC_ARG_VAR([OMPI_SRC_MIRROR], [a URL that stands for the download site, and holds such as v4.1/openmpi-4.1.4.tar.bz2])
    AC_ARG_VAR([HOST_HEADERS], [where to keep the headers generated from that source @<:@default: host-headers@:>@])
    tarball_advice="give its tarball with --with-ompi-src=FILE. The Open MPI project publishes
    openmpi-$ompi_release.tar.bz2 at https://www.open-mpi.org/software/ompi/v${ompi_version%.*}/"
    # contrib/quickstart follows this advice, by its first words.
    source_advice="add --with-ompi-src=download to fetch the source of Open MPI $ompi_release, or $tarball_advice"
    AVXPLUS_FIND_DEPENDENCIES
    ompi_has_headers=no
    for folder in $ompi_includes; do
        AS_IF([test -f "$folder/opal_config.h" && test -f "$folder/ompi/op/op.h"], [ompi_has_headers=yes])
    done
    AS_IF([test -n "$with_ompi_src"], [AVXPLUS_USE_HOST_SOURCE],
          [test $ompi_has_headers = no],
          [AC_MSG_ERROR([this Open MPI was installed without its internal headers; $source_advice
$alone_advice])])

    ompi_includes="$ompi_includes -idirafter AVXPLUS_HOST_FACT([path:incdir])"

    AC_MSG_CHECKING([whether an op component can be built])
    AVXPLUS_TRY_HOST([], ["$srcdir"/ompi/mca/op/avx/op_avx_*.c "$srcdir"/ompi/avxplus/plugin/*.c "$srcdir"/ompi/avxplus/report/*.c])
    AC_MSG_RESULT([${problem:-yes}])
    AS_CASE([$problem], [*" pmix.h: "*|*"'pmix.h'"*],
            [source_advice="install the headers of its PMIx (Debian: apt install libpmix-dev), or $source_advice"])
    AS_IF([test -n "$problem"], [AC_MSG_ERROR([cannot build against this Open MPI: $problem; $source_advice
$alone_advice])])

    AC_MSG_CHECKING([whether coll components can be built])
    AVXPLUS_TRY_HOST([@%:@define AVXPLUS_COLL], ["$srcdir"/ompi/mca/coll/*/*.c "$srcdir"/ompi/avxplus/host/*.c])
    AC_MSG_RESULT([${problem:-yes}])
    coll_problem=$problem
    AS_IF([test -n "$problem" && test -z "$with_ompi_src"], [coll_problem="$problem; $source_advice"])

    # A host may have been built with our op/avx, or after contrib/graft-into-ompi with all components.
    # A plug-in has op_avx_flavor too, but only as a synonym.
    AS_CASE([$ompi_facts], [*mca:op:avx:param:op_avx_flavor:synonym_of*], [host_has_kernels=no],
            [*mca:op:avx:param:op_avx_flavor:value*], [host_has_kernels=yes], [host_has_kernels=no])
    AS_CASE([$host_has_kernels$ompi_facts], [yes*mca:op:avxplus:*], [host_has_avxplus=yes], [host_has_avxplus=no])

    for folder in $ompi_includes; do
        AS_IF([test -f "$folder/ompi/mca/op/op.h"], [ompi_op_header=$folder/ompi/mca/op/op.h; break])
    done

    # op/avx includes only the host's configuration, so it is given ours here.
    AC_SUBST([AM_CPPFLAGS],
             ["-D_GNU_SOURCE -DAVXPLUS_PLUGIN -include \$(abs_top_builddir)/avxplus_config.h -I\$(top_srcdir) $ompi_includes -idirafter \$(top_srcdir)/config/include"])
])

# 6.0's libmpi keeps most symbols in a second library, which earlier hosts lack. If nothing of ours
# names that library, a build still loads there and can say that it is for another Open MPI. The
# linker then cannot see those symbols, and leaves them to the loader; in a program it does so only
# with --export-dynamic. Call this after all link tests.
AC_DEFUN([AVXPLUS_LINK_LIBMPI_ONLY], [
    AS_CASE([" $AVXPLUS_LIBMPI "], [*" -lopen_mpi "*], [
        AVXPLUS_LIBMPI=`echo " $AVXPLUS_LIBMPI " | sed 's/ -lopen_mpi / /'`
        CFLAGS="$CFLAGS -fPIC"
        LDFLAGS="$LDFLAGS -Wl,--unresolved-symbols=ignore-all -Wl,--export-dynamic"
    ])
])

# AVXPLUS_CHECK_FORTRAN(variable, statement)
AC_DEFUN([AVXPLUS_CHECK_FORTRAN], [
    AC_MSG_CHECKING([whether mpifort can compile "$2"])
    printf 'program probe\n$2\nend program\n' >conftest.f90
    AS_IF(["$MPIFORT" -c conftest.f90 >&AS_MESSAGE_LOG_FD 2>&1], [$1=yes], [$1=no])
    rm -f conftest.f90 conftest.o
    AC_MSG_RESULT([$$1])
])

# The modules declare an OpenMP reduction, which a compiler reads only with its flag for OpenMP.
AC_DEFUN([AVXPLUS_FIND_FORTRAN_OPENMP], [
    AC_MSG_CHECKING([for mpifort's OpenMP flag])
    printf 'program probe\nend program\n' >conftest.f90
    for FORTRAN_OPENMP_FLAG in -fopenmp -qopenmp -mp ""; do
        AS_IF(["$MPIFORT" $FORTRAN_OPENMP_FLAG -c conftest.f90 >&AS_MESSAGE_LOG_FD 2>&1], [break])
    done
    rm -f conftest.f90 conftest.o
    AC_MSG_RESULT([${FORTRAN_OPENMP_FLAG:-none}])
    AC_SUBST([FORTRAN_OPENMP_FLAG])
])
