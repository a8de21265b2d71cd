# TW_BUILD_OPTIONS: the switches for developers.
AC_DEFUN([TW_BUILD_OPTIONS], [
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

# ThreadSanitizer would warn of the fences between processes, which it cannot follow.
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers@<:@=thread@:>@],
    [build with ASan and UBSan, or with ThreadSanitizer, for the tests])])
AS_CASE([${enable_sanitizers:-no}],
    [yes], [SANITIZER_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"],
    [thread], [SANITIZER_CFLAGS="-fsanitize=thread -Wno-tsan"],
    [no], [],
    [AC_MSG_ERROR([--enable-sanitizers takes yes, no or thread, not '$enable_sanitizers'])])
AC_SUBST([SANITIZER_CFLAGS])

AC_ARG_ENABLE([lto], [AS_HELP_STRING([--disable-lto], [a quicker build of a slower transport])])
AM_CONDITIONAL([LTO], [test "$enable_lto" != no && test -z "$SANITIZER_CFLAGS"])
])
