# The stub is preloaded into launchers and shells too, so it links neither UCX nor a sanitizer.
pkglib_LTLIBRARIES += libtagwire.la
libtagwire_la_SOURCES = \
	src/stub/loader.c \
	src/stub/loader.h \
	src/stub/next.c \
	src/stub/next.h \
	src/stub/transports.c \
	src/stub/uct.c \
	src/stub/uct.h
libtagwire_la_CFLAGS = $(TW_WARN_CFLAGS) -fvisibility=hidden
libtagwire_la_LDFLAGS = -module -avoid-version -Wl,-z,defs
libtagwire_la_LIBADD = -ldl -lpthread
