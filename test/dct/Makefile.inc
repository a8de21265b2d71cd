DCT_TESTS = \
	test/dct/initiators \
	test/dct/target
check_PROGRAMS += $(DCT_TESTS)
TESTS += $(DCT_TESTS)

test_dct_initiators_LDADD = $(RIG_LIBS)
test_dct_target_LDADD = $(RIG_LIBS)
