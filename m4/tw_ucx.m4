# TW_CHECK_UCX: finds the one UCX that this build is for.
AC_DEFUN([TW_CHECK_UCX], [
AC_ARG_WITH([ucx], [AS_HELP_STRING([--with-ucx=DIR], [build for the UCX installed under DIR])])
UCX_CFLAGS=
UCX_LIBS="-luct -lucs"
AS_IF([test -n "$with_ucx"], [
    UCX_CFLAGS="-isystem $with_ucx/include"
    UCX_LIBS="-L$with_ucx/lib -Wl,-rpath,$with_ucx/lib $UCX_LIBS"])
AC_SUBST([UCX_CFLAGS])
AC_SUBST([UCX_LIBS])
])
