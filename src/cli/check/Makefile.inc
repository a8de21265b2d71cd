# The tests in test/uct build on libcheck too.
noinst_LTLIBRARIES += libcheck.la
libcheck_la_SOURCES = \
	src/cli/check/atomics.c \
	src/cli/check/buffer.c \
	src/cli/check/buffer.h \
	src/cli/check/eager.c \
	src/cli/check/features.c \
	src/cli/check/features.h \
	src/cli/check/node.c \
	src/cli/check/node.h \
	src/cli/check/pair.c \
	src/cli/check/pair.h \
	src/cli/check/posted.c \
	src/cli/check/posted.h \
	src/cli/check/queued.c \
	src/cli/check/queued.h \
	src/cli/check/request.c \
	src/cli/check/request.h \
	src/cli/check/rndv.c \
	src/cli/check/transfers.c \
	src/cli/check/wait.c \
	src/cli/survey.c \
	src/cli/survey.h

tagwire_helper_SOURCES += \
	src/cli/check/command.c \
	src/cli/check/contact.c \
	src/cli/check/inside.c \
	src/cli/check/inside.h \
	src/cli/check/peer.c \
	src/cli/check/peer.h \
	src/cli/check/report.c \
	src/cli/check/report.h \
	src/cli/check/rules.c \
	src/cli/check/rules.h
tagwire_helper_LDADD += libcheck.la libcore.la
