# The tests link libplugin; UCX gets it as a module, which the stub opens.
noinst_LTLIBRARIES += libplugin.la
libplugin_la_SOURCES = \
	src/uct/abi.h \
	src/uct/address.c \
	src/uct/address.h \
	src/uct/config.c \
	src/uct/config.h \
	src/uct/config_types.c \
	src/uct/config_types.h \
	src/uct/contact.h \
	src/uct/costs.c \
	src/uct/costs.h \
	src/uct/ep.c \
	src/uct/ep.h \
	src/uct/ep_atomic.c \
	src/uct/ep_transfer.c \
	src/uct/iface.c \
	src/uct/iface.h \
	src/uct/iface_callbacks.c \
	src/uct/iface_query.c \
	src/uct/list_guard.c \
	src/uct/list_guard.h \
	src/uct/md.c \
	src/uct/md.h \
	src/uct/neighbours.h \
	src/uct/plugin.c \
	src/uct/plugin.h \
	src/uct/report.c \
	src/uct/report.h \
	src/uct/rules.h \
	src/uct/standalone.c \
	src/uct/standalone.h
libplugin_la_CFLAGS = $(AM_CFLAGS) $(LTO_CFLAGS)
libplugin_la_LIBADD = libcore.la

# UCX keeps pointers into the module until the process ends, so it is never unloaded.
pkglib_LTLIBRARIES += libtagwire_uct.la
libtagwire_uct_la_SOURCES =
libtagwire_uct_la_CFLAGS = $(AM_CFLAGS) $(LTO_CFLAGS)
libtagwire_uct_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete -Wl,-z,defs
# UCX_LIBS for its run path, which finds the libibverbs and libmlx5 that belong to that UCX.
libtagwire_uct_la_LIBADD = libplugin.la $(UCX_LIBS)
