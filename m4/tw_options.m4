# TW_BUILD_OPTIONS: the switches for developers.
AC_DEFUN([TW_BUILD_OPTIONS], [
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan, for `make check'])])
AS_IF([test "$enable_sanitizers" = yes],
    [SANITIZER_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_CFLAGS])

AC_ARG_ENABLE([lto], [AS_HELP_STRING([--disable-lto], [a quicker build of a slower transport])])
AM_CONDITIONAL([LTO], [test "$enable_lto" != no && test "$enable_sanitizers" != yes])
])
