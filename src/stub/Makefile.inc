# The stub is preloaded into launchers and shells too, so it links neither UCX nor a sanitizer.
pkglib_LTLIBRARIES += libtagwire.la
libtagwire_la_SOURCES = \
	src/stub/copies.c \
	src/stub/copies.h \
	src/stub/leftovers.c \
	src/stub/leftovers.h \
	src/stub/loader.c \
	src/stub/loader.h \
	src/stub/neighbours.c \
	src/stub/neighbours.h \
	src/stub/next.c \
	src/stub/next.h \
	src/stub/pacing.c \
	src/stub/pacing.h \
	src/stub/slots.c \
	src/stub/slots.h \
	src/stub/spin_lock.c \
	src/stub/spin_lock.h \
	src/stub/transports.c \
	src/stub/ucp.c \
	src/stub/uct.c \
	src/stub/uct.h \
	src/stub/workers.c \
	src/stub/workers.h
# What keeps a job running, and tells the user, when it cannot be on Tagwire.
libtagwire_la_SOURCES += \
	src/stub/contact.c \
	src/stub/contact.h \
	src/stub/exec.c \
	src/stub/idle.c \
	src/stub/idle.h \
	src/stub/launch.c \
	src/stub/launch.h \
	src/stub/launcher.c \
	src/stub/launcher.h \
	src/stub/mpi_calls.c \
	src/stub/mpi_calls.h \
	src/stub/mpi_groups.c \
	src/stub/mpi_init.c \
	src/stub/notice.c \
	src/stub/notice.h \
	src/stub/ompi.c \
	src/stub/ompi.h \
	src/stub/ompi_requests.c \
	src/stub/ompi_revoke.c \
	src/stub/probe.c \
	src/stub/probe.h \
	src/stub/program.c \
	src/stub/program.h \
	src/stub/verdict.c \
	src/stub/verdict.h
libtagwire_la_SOURCES += \
	src/stub/mpich/abi.h \
	src/stub/mpich/hosts.c \
	src/stub/mpich/hosts.h \
	src/stub/mpich/job.c \
	src/stub/mpich/job.h \
	src/stub/mpich/mpich.c \
	src/stub/mpich/one_sided.c \
	src/stub/mpich/own_window.c \
	src/stub/mpich/own_window.h \
	src/stub/mpich/posts.c \
	src/stub/mpich/reducible.h \
	src/stub/mpich/reductions.c \
	src/stub/mpich/replace.c \
	src/stub/mpich/replace.h \
	src/stub/mpich/window_memory.c \
	src/stub/mpich.h \
	src/stub/mpich/windows.c \
	src/stub/mpich/windows.h \
	src/stub/mpich/yields.c
libtagwire_la_CFLAGS = $(TW_WARN_CFLAGS) -fvisibility=hidden -fno-strict-aliasing $(LTO_CFLAGS)
libtagwire_la_LDFLAGS = -module -avoid-version -Wl,-z,defs -Wl,-Bsymbolic-functions
libtagwire_la_LIBADD = -ldl -lpthread

# UCX takes only a name that ends as its own libraries' do, in .so.0.
if UCX_PLUGIN_PATH
pkglib_LTLIBRARIES += libuct_tagwire.la
libuct_tagwire_la_SOURCES = src/stub/loader.c src/stub/module.c
libuct_tagwire_la_CFLAGS = $(TW_WARN_CFLAGS) -fvisibility=hidden
libuct_tagwire_la_LDFLAGS = -module -Wl,-z,defs
libuct_tagwire_la_LIBADD = -ldl
endif
