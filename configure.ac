AC_INIT([Tagwire], [0.10.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static pic-only])
PKG_PROG_PKG_CONFIG

TW_BUILD_OPTIONS
TW_CHECK_UCX
PKG_CHECK_MODULES([HWLOC], [hwloc], [],
    [AC_MSG_ERROR([hwloc is missing (Debian: libhwloc-dev)])])
TW_CHECK_OMPI
PKG_CHECK_MODULES([CMOCKA], [cmocka], [],
    [AC_MSG_ERROR([cmocka is missing (Debian: libcmocka-dev)])])
AC_CHECK_HEADER([infiniband/mlx5dv.h], [],
    [AC_MSG_ERROR([rdma-core's headers are missing (Debian: libibverbs-dev)])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
