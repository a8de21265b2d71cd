bin_PROGRAMS += tagwire
tagwire_SOURCES = src/cli/main.c src/cli/cli.h src/cli/cli.c src/cli/paths.c src/cli/paths.h \
	src/cli/environment.c src/cli/environment.h src/cli/settings.c src/cli/settings.h \
	src/cli/transport.c src/cli/transport.h src/cli/probe.c src/cli/probe.h \
	src/cli/run.c src/cli/rank.c src/stub/job.c
# The path is relative so that an installed tree can be moved.
tagwire_CPPFLAGS = $(AM_CPPFLAGS) \
	-DTW_BIN_TO_PKGLIB='"$(shell realpath -ms --relative-to='$(bindir)' '$(pkglibdir)')"'
TIDY_FLAGS += -DTW_BIN_TO_PKGLIB='"."'
tagwire_LDADD = $(UCX_LIBS)

# `tagwire info` and `tagwire check`. The tests in test/uct build on libcheck too.
noinst_LTLIBRARIES += libcheck.la
libcheck_la_SOURCES = \
	src/cli/check_atomics.c \
	src/cli/check_buffer.c \
	src/cli/check_buffer.h \
	src/cli/check_eager.c \
	src/cli/check_features.c \
	src/cli/check_features.h \
	src/cli/check_node.c \
	src/cli/check_node.h \
	src/cli/check_pair.c \
	src/cli/check_pair.h \
	src/cli/check_posted.c \
	src/cli/check_posted.h \
	src/cli/check_queued.c \
	src/cli/check_queued.h \
	src/cli/check_request.c \
	src/cli/check_request.h \
	src/cli/check_rndv.c \
	src/cli/check_transfers.c \
	src/cli/check_wait.c \
	src/cli/info_survey.c \
	src/cli/info_survey.h

tagwire_SOURCES += src/cli/check.c src/cli/info.c
tagwire_LDADD += libcheck.la libcore.la
