check_PROGRAMS += test/uct/uct-tests
TESTS += test/uct/uct-tests
test_uct_uct_tests_SOURCES = \
	test/uct/addresses.c \
	test/uct/cases.h \
	test/uct/flush.c \
	test/uct/keys.c \
	test/uct/limits.c \
	test/uct/main.c \
	test/uct/matching.c \
	test/uct/pending.c \
	test/uct/settings.c \
	src/cli/cli.c \
	src/cli/transport.c src/uct/client.c
test_uct_uct_tests_CFLAGS = $(AM_CFLAGS) $(CMOCKA_CFLAGS)
test_uct_uct_tests_LDADD = libcheck.la libplugin.la $(UCX_LIBS) $(CMOCKA_LIBS)

TESTS += test/uct/plugin_path.tap
EXTRA_DIST += test/uct/plugin_path.tap
check_PROGRAMS += test/uct/wildcard-cancel
test_uct_wildcard_cancel_SOURCES = test/uct/wildcard_cancel.c test/harness/pair.c
test_uct_wildcard_cancel_LDADD = $(UCX_LIBS) -lucp
