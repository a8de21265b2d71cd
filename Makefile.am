ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/src $(UCX_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wmissing-prototypes -Wstrict-prototypes -Wshadow \
	-fvisibility=hidden -fno-strict-aliasing

# A message crosses five layers. Link-time optimisation inlines it through them; the fat
# objects let the tests link without paying for that.
LTO_CFLAGS = -flto=auto -ffat-lto-objects

# libnic is the software NIC; libcore is the transport below the uct_iface, with libnic inside.
noinst_LTLIBRARIES = libnic.la libcore.la
libnic_la_SOURCES =
libnic_la_CFLAGS = $(AM_CFLAGS) $(LTO_CFLAGS)
libcore_la_SOURCES =
libcore_la_CFLAGS = $(AM_CFLAGS) $(LTO_CFLAGS)
libcore_la_LIBADD = libnic.la $(UCX_LIBS)

bin_PROGRAMS =
pkglib_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
TESTS =
EXTRA_DIST = autogen.sh
CLEANFILES =

include src/base/Makefile.inc
include src/hw/Makefile.inc
include src/softnic/Makefile.inc
include src/device/Makefile.inc
include tm/Makefile.inc
include dct/Makefile.inc
include src/mlx5/Makefile.inc
include src/proto/Makefile.inc
include src/uct/Makefile.inc
include src/cli/Makefile.inc
include test/unit/Makefile.inc
include test/uct/Makefile.inc
include test/mpi/Makefile.inc
include test/stock/Makefile.inc
include test/bench/Makefile.inc
