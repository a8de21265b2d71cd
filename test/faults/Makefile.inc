test_uct_uct_tests_SOURCES += \
	test/faults/cases.h \
	test/faults/deaths.c \
	test/faults/flood.c \
	test/faults/full_cq.c \
	test/faults/full_cq.h \
	test/faults/killed.c \
	test/faults/overrun.c \
	test/faults/strangers.c \
	test/faults/survivor.c \
	test/faults/survivor.h \
	test/soak/footprint.c \
	test/soak/footprint.h

TESTS += test/faults/ucp.tap
check_PROGRAMS += test/faults/ucp-errors
test_faults_ucp_errors_SOURCES = test/faults/ucp_errors.c
test_faults_ucp_errors_LDADD = $(UCX_LIBS) -lucp

EXTRA_DIST += test/faults/contained test/faults/open-mpi.supp test/faults/ucp.tap

TESTS += test/faults/threads
check_PROGRAMS += test/faults/threads
test_faults_threads_SOURCES = test/faults/threads.c
test_faults_threads_LDADD = libplugin.la $(UCX_LIBS) -lucp $(CMOCKA_LIBS) -lpthread

.PHONY: check-threads
check-threads:
	$(srcdir)/contrib/run-tests --threads
