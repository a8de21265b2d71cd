TM_TESTS = \
	test/tm/interleavings \
	test/tm/taglist \
	test/tm/unexpected
check_PROGRAMS += $(TM_TESTS)
TESTS += $(TM_TESTS)

test_tm_interleavings_LDADD = $(RIG_LIBS)
test_tm_taglist_LDADD = $(RIG_LIBS)
test_tm_unexpected_LDADD = $(RIG_LIBS)
