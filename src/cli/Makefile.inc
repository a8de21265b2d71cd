bin_PROGRAMS += tagwire
tagwire_SOURCES = \
	src/cli/cli.c \
	src/cli/cli.h \
	src/cli/emulate.c \
	src/cli/environment.c \
	src/cli/environment.h \
	src/cli/info.c \
	src/cli/main.c \
	src/cli/paths.c \
	src/cli/paths.h \
	src/cli/probe.c \
	src/cli/probe.h \
	src/cli/rank.c \
	src/cli/run.c \
	src/cli/settings.c \
	src/cli/settings.h \
	src/cli/transport.c \
	src/cli/transport.h \
	src/emu/settings.c
# The path is relative so that an installed tree can be moved.
tagwire_CPPFLAGS = $(AM_CPPFLAGS) \
	-DTW_BIN_TO_PKGLIB='"$(shell realpath -ms --relative-to='$(bindir)' '$(pkglibdir)')"'
TIDY_FLAGS += -DTW_BIN_TO_PKGLIB='"."'
tagwire_LDADD = $(UCX_LIBS)
