TESTS += test/stub/stub.tap test/stub/transports.tap
EXTRA_DIST += test/stub/stub.tap test/stub/transports.tap test/stub/fake_ucx.c \
	test/stub/locality.c test/stub/merged_jobs.c test/stub/neighbours.c test/stub/other_jobs.c \
	test/stub/safe_daemon.c test/stub/ucx_user.c

check_PROGRAMS += test/stub/list_components
test_stub_list_components_LDADD = -ldl

check_PROGRAMS += test/stub/gpu test/stub/two-transports
test_stub_gpu_SOURCES = test/stub/gpu.c test/stub/stand_in_gpu.c \
	test/stub/stand_in_gpu.h test/harness/pair.c
test_stub_gpu_LDADD = $(UCX_LIBS) -lucp
test_stub_two_transports_SOURCES = test/stub/two_transports.c test/harness/pair.c
test_stub_two_transports_LDADD = $(UCX_LIBS) -lucp
