# The stub is preloaded into launchers and shells too, so it links neither UCX nor a sanitizer.
pkglib_LTLIBRARIES += libtagwire.la
libtagwire_la_SOURCES = src/stub/interpose.c src/stub/loader.c src/stub/loader.h \
	src/stub/job.c src/stub/job.h
libtagwire_la_CFLAGS = $(TW_WARN_CFLAGS) -fvisibility=hidden
libtagwire_la_LDFLAGS = -module -avoid-version -Wl,-z,defs
libtagwire_la_LIBADD = -ldl -lpthread
