PROTO_TESTS = \
	test/proto/hand_back \
	test/proto/no_memory
check_PROGRAMS += $(PROTO_TESTS)
TESTS += $(PROTO_TESTS)

test_proto_hand_back_LDADD = $(RIG_LIBS)
test_proto_no_memory_LDADD = $(RIG_LIBS)
test_proto_no_memory_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc
