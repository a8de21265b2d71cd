# The UCX releases whose private ABI src/uct mirrors. test/ucx-matrix tries one of each minor, whose
# other releases have the same private headers.
m4_define([tw_ucx_releases], [1.13.0 1.13.1 1.14.0 1.14.1 1.15.0 1.16.0 1.17.0 1.18.0 1.18.1 dnl
1.19.0 1.19.1 1.20.0 1.20.1 1.21.0 1.22.0])

# TW_READ_UCX(MACRO): the shell's expression for that string of UCX's headers.
AC_DEFUN([TW_READ_UCX], [`printf '%s\n' '@%:@include <uct/api/version.h>' 'tw_value $1' |
    $CC $CPPFLAGS -E -P - 2>&AS_MESSAGE_LOG_FD | sed -n 's/^tw_value "\(.*\)"$/\1/p'`])

# TW_LINK_UCX(PREFIX): fills ./ucx with links to that UCX's headers and libraries, and little
# else. A prefix such as a conda environment also holds an rdma-core and a hwloc, which -I and -L
# on the prefix itself would put in place of the ones that configure checked.
AC_DEFUN([TW_LINK_UCX], [
tw_prefix=`cd "$1" 2>/dev/null && pwd` || AC_MSG_ERROR([--with-ucx: $1 is not a directory])
tw_libdir=
for tw_dir in lib lib64 "lib/`$CC -print-multiarch`"; do
    AS_IF([test -f "$tw_prefix/$tw_dir/libuct.so"], [tw_libdir=$tw_prefix/$tw_dir; break])
done
AS_IF([test -z "$tw_libdir" || test ! -f "$tw_prefix/include/uct/api/uct.h"],
    [AC_MSG_ERROR([--with-ucx: $1 does not hold both include/uct/api/uct.h and lib/libuct.so])])
mkdir -p ucx/include ucx/lib
for tw_part in ucm ucp ucs uct; do
    ln -s "$tw_prefix/include/$tw_part" ucx/include/
    ln -s "$tw_libdir/lib$tw_part.so" ucx/lib/
done
# The run path makes the libibverbs beside this UCX the one that gets loaded, so link with it too.
for tw_part in ibverbs mlx4 mlx5; do
    AS_IF([test -f "$tw_libdir/lib$tw_part.so"], [ln -s "$tw_libdir/lib$tw_part.so" ucx/lib/])
done
UCX_CFLAGS="-isystem `pwd`/ucx/include"
UCX_LIBS="-L`pwd`/ucx/lib -Wl,-rpath,$tw_libdir $UCX_LIBS"
UCX_PREFIX=$tw_prefix
])

# TW_CHECK_UCX: finds the one UCX that this build is for, and refuses one with an unknown ABI.
AC_DEFUN([TW_CHECK_UCX], [
AC_ARG_WITH([ucx], [AS_HELP_STRING([--with-ucx=DIR], [build for the UCX installed under DIR])])
UCX_CFLAGS=
UCX_LIBS="-luct -lucs -lucm"
rm -rf ucx/include/uc[[mpst]] ucx/lib/lib*.so
AS_CASE([$with_ucx],
    [no], [AC_MSG_ERROR([Tagwire is a UCX plugin and cannot be built without UCX])],
    [yes | ""], [],
    [TW_LINK_UCX([$with_ucx])])

tw_saved_CPPFLAGS=$CPPFLAGS
tw_saved_LIBS=$LIBS
CPPFLAGS="$UCX_CFLAGS $CPPFLAGS"
LIBS="$UCX_LIBS $LIBS"

AC_MSG_CHECKING([the version of UCX])
UCX_VERSION=TW_READ_UCX([UCT_VERNO_STRING])
AC_MSG_RESULT([${UCX_VERSION:-none}])
AS_IF([test -z "$UCX_VERSION"],
    [AC_MSG_ERROR([UCX's headers are missing (Debian: libucx-dev; elsewhere: --with-ucx=DIR)])])
tw_minor=`echo "$UCX_VERSION" | cut -d. -f2`
AS_CASE([" tw_ucx_releases "], [*" $UCX_VERSION "*], [],
    [AC_MSG_ERROR([UCX $UCX_VERSION is not supported: Tagwire knows the private ABI of UCX ]tw_ucx_releases)])
# A snapshot of the main line bears the number of a release to come.
tw_branch=TW_READ_UCX([UCT_SCM_BRANCH])
AS_CASE([$tw_branch], ["" | "<unknown>" | "v1.$tw_minor"*], [],
    [AC_MSG_ERROR([this UCX is a snapshot of the branch '$tw_branch', whose private ABI may differ from that of $UCX_VERSION; use a release])])

AC_CHECK_FUNC([uct_component_register], [],
    [AC_MSG_ERROR([cannot link with UCX $UCX_VERSION; config.log has the linker's message])])
# Statistics change the size of UCX's base interface and the arguments of its constructor.
AC_CHECK_FUNC([ucs_stats_node_alloc],
    [AC_MSG_ERROR([this UCX was built with --enable-stats (ENABLE_STATS), which changes its private ABI; use a release build])])

CPPFLAGS=$tw_saved_CPPFLAGS
LIBS=$tw_saved_LIBS

AC_DEFINE_UNQUOTED([TW_UCX_VERSION], ["$UCX_VERSION"], [The UCX release that this build is for.])
AC_DEFINE_UNQUOTED([TW_UCX_MINOR], [$tw_minor], [Its minor version.])
AM_CONDITIONAL([UCX_PLUGIN_PATH], [test "$tw_minor" -ge 22])
AC_SUBST([UCX_CFLAGS])
AC_SUBST([UCX_LIBS])
AC_SUBST([UCX_PREFIX])
AC_SUBST([UCX_VERSION])
])
