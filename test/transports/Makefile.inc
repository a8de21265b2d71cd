TESTS += test/transports/transports.tap
EXTRA_DIST += test/transports/transports.tap test/transports/locality.c \
	test/transports/other_jobs.c

check_PROGRAMS += test/transports/gpu test/transports/two-transports
test_transports_gpu_SOURCES = test/transports/gpu.c test/transports/stand_in_gpu.c \
	test/transports/stand_in_gpu.h test/programs/pair.c
test_transports_gpu_LDADD = $(UCX_LIBS) -lucp
test_transports_two_transports_SOURCES = test/transports/two_transports.c test/programs/pair.c
test_transports_two_transports_LDADD = $(UCX_LIBS) -lucp
