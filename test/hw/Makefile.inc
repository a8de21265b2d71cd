HW_TESTS = \
	test/hw/wqe_bytes
check_PROGRAMS += $(HW_TESTS)
TESTS += $(HW_TESTS)

test_hw_wqe_bytes_LDADD = $(RIG_LIBS)
