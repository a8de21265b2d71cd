# The command links no UCX; src/cli/helper.h says why.
bin_PROGRAMS += tagwire
tagwire_SOURCES = \
	src/base/error.c \
	src/cli/cli.c \
	src/cli/cli.h \
	src/cli/emulate.c \
	src/cli/environment.c \
	src/cli/environment.h \
	src/cli/helper.c \
	src/cli/helper.h \
	src/cli/main.c \
	src/cli/paths.c \
	src/cli/paths.h \
	src/cli/rank.c \
	src/cli/relay.c \
	src/cli/relay.h \
	src/cli/run.c \
	src/cli/settings.c \
	src/cli/settings.h \
	src/cli/summary.c \
	src/cli/summary.h \
	src/cli/supervise.c \
	src/cli/supervise.h \
	src/emu/settings.c \
	src/front/counters.c \
	src/softnic/mlx4/faults.c \
	src/stub/launch.c \
	src/stub/launcher.c \
	src/stub/probe.c
# The path is relative so that an installed tree can be moved.
tagwire_CPPFLAGS = $(AM_CPPFLAGS) \
	-DTW_BIN_TO_PKGLIB='"$(shell realpath -ms --relative-to='$(bindir)' '$(pkglibdir)')"'
TIDY_FLAGS += -DTW_BIN_TO_PKGLIB='"."'

helperexecdir = $(pkglibdir)
helperexec_PROGRAMS = tagwire-helper
tagwire_helper_SOURCES = \
	src/cli/cli.c \
	src/cli/contact.h \
	src/cli/helper_main.c \
	src/cli/info.c \
	src/cli/probe.c \
	src/cli/transport.c \
	src/cli/transport.h \
	src/stub/launch.c \
	src/stub/launcher.c \
	src/stub/probe.c \
	src/uct/client.c \
	src/uct/client.h
tagwire_helper_CPPFLAGS = $(AM_CPPFLAGS)
tagwire_helper_LDADD = $(UCX_LIBS)
