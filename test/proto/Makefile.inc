PROTO_TESTS = \
	test/proto/descriptors \
	test/proto/hand_back \
	test/proto/no_memory
check_PROGRAMS += $(PROTO_TESTS)
TESTS += $(PROTO_TESTS)

test_proto_descriptors_LDADD = $(RIG_LIBS)
test_proto_hand_back_LDADD = $(RIG_LIBS)
test_proto_no_memory_LDADD = $(RIG_LIBS)
test_proto_no_memory_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc

TESTS += test/proto/truncation.tap
EXTRA_DIST += test/proto/truncation.tap
check_PROGRAMS += test/proto/truncation
test_proto_truncation_SOURCES = test/proto/truncation.c test/harness/pair.c
test_proto_truncation_LDADD = $(UCX_LIBS) -lucp
