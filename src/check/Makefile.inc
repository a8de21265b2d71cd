# The tests in test/uct build on libcheck too.
noinst_LTLIBRARIES += libcheck.la
libcheck_la_SOURCES = \
	src/check/atomics.c \
	src/check/buffer.c \
	src/check/buffer.h \
	src/check/eager.c \
	src/check/features.c \
	src/check/features.h \
	src/check/node.c \
	src/check/node.h \
	src/check/pair.c \
	src/check/pair.h \
	src/check/posted.c \
	src/check/posted.h \
	src/check/queued.c \
	src/check/queued.h \
	src/check/request.c \
	src/check/request.h \
	src/check/rndv.c \
	src/check/transfers.c \
	src/check/wait.c \
	src/cli/survey.c \
	src/cli/survey.h

tagwire_helper_SOURCES += src/check/command.c
tagwire_helper_LDADD += libcheck.la libcore.la
