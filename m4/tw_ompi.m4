# TW_CHECK_OMPI: finds the Open MPI that `tagwire bench` and the MTL are built for. One that was
# installed beside the chosen UCX comes first.
AC_DEFUN([TW_CHECK_OMPI], [
AC_ARG_WITH([ompi], [AS_HELP_STRING([--with-ompi=DIR],
    [build the MTL and the benchmark for the Open MPI under DIR @<:@default: the one on the PATH@:>@])])
AS_CASE([$with_ompi],
    [no], [tw_ompi_path=/nonexistent],
    [yes | ""], [tw_ompi_path=${UCX_PREFIX:+$UCX_PREFIX/bin$PATH_SEPARATOR}$PATH],
    [tw_ompi_path=$with_ompi/bin])

AC_MSG_CHECKING([for Open MPI's mpicc])
tw_mpicc=
tw_saved_IFS=$IFS
IFS=$PATH_SEPARATOR
for tw_dir in $tw_ompi_path; do
    for tw_suffix in .openmpi ""; do
        AS_IF([test -z "$tw_mpicc" && "$tw_dir/mpicc$tw_suffix" --showme:version >/dev/null 2>&1],
            [tw_mpicc=$tw_dir/mpicc$tw_suffix tw_mpirun=$tw_dir/mpirun$tw_suffix])
    done
done
IFS=$tw_saved_IFS
AC_MSG_RESULT([${tw_mpicc:-none}])

AS_IF([test -n "$tw_mpicc"], [
    for tw_dir in `"$tw_mpicc" --showme:incdirs`; do
        MPI_CFLAGS="$MPI_CFLAGS -isystem $tw_dir"
    done
    MPI_LIBS=`"$tw_mpicc" --showme:link`
    AC_DEFINE_UNQUOTED([TW_MPIRUN], ["$tw_mpirun"], [The launcher of the benchmark's jobs.])
], [AS_CASE([$with_ompi], [no | ""], [], [AC_MSG_ERROR([--with-ompi: no Open MPI in $tw_ompi_path])])])
AM_CONDITIONAL([OMPI], [test -n "$tw_mpicc"])
AC_SUBST([MPI_CFLAGS])
AC_SUBST([MPI_LIBS])
TW_CHECK_MTL
])

# TW_CHECK_MTL: decides whether src/mtl can be built, and records what is missing if not.
AC_DEFUN([TW_CHECK_MTL], [
tw_mtl_missing="configure found no Open MPI (Debian: libopenmpi-dev; elsewhere: --with-ompi=DIR)"
AS_IF([test -n "$tw_mpicc"], [
    MTL_CFLAGS="$MPI_CFLAGS $HWLOC_CFLAGS"
    for tw_dir in `"$tw_mpicc" --showme:incdirs`; do
        AS_IF([test -d "$tw_dir/openmpi"], [MTL_CFLAGS="$MTL_CFLAGS -isystem $tw_dir/openmpi"])
    done
    MTL_CFLAGS="$MTL_CFLAGS `$PKG_CONFIG --cflags pmix 2>/dev/null`"
    MTL_CFLAGS="$MTL_CFLAGS -idirafter `cd "$srcdir" && pwd`/src/mtl/fallback"
    # Its free lists are inline, and use a 16-byte compare-and-swap.
    AS_CASE([$host_cpu], [x86_64], [MTL_CFLAGS="$MTL_CFLAGS -mcx16"])
    tw_saved_CPPFLAGS=$CPPFLAGS
    CPPFLAGS="$MTL_CFLAGS $CPPFLAGS"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
        #include <ompi_config.h>
        #include <ompi/mca/mtl/mtl.h>
        #if OMPI_MAJOR_VERSION == 4 && OMPI_MINOR_VERSION == 1 && !OMPI_GROUP_SPARSE
        #include <opal/mca/pmix/base/base.h>
        #elif OMPI_MAJOR_VERSION == 5 && OMPI_MINOR_VERSION == 0 && !OMPI_GROUP_SPARSE
        #include <opal/mca/pmix/pmix-internal.h>
        #else
        #error the MTL is written for Open MPI 4.1 and 5.0 without sparse groups
        #endif
        ]])], [tw_mtl_missing=],
        [tw_mtl_missing="it needs the component headers of Open MPI 4.1 or 5.0 (its --with-devel-headers), and $tw_mpicc has none"])
    AS_CASE([`"$tw_mpicc" --showme:version 2>&1`],
        [*"Open MPI 4."*], [MTL_LIBS="-lopen-rte -lopen-pal"],
        [MTL_LIBS="-lopen-pal `$PKG_CONFIG --libs pmix 2>/dev/null || echo -lpmix`"])
    CPPFLAGS=$tw_saved_CPPFLAGS
])
AS_IF([test -n "$tw_mtl_missing"], [
    MTL_CFLAGS=
    AC_MSG_NOTICE([the MTL will not be built: $tw_mtl_missing])
    AC_DEFINE_UNQUOTED([TW_MTL_MISSING], ["$tw_mtl_missing"], [Why this build has no MTL.])
])
AM_CONDITIONAL([MTL], [test -z "$tw_mtl_missing"])
AC_SUBST([MTL_CFLAGS])
AC_SUBST([MTL_LIBS])
])
