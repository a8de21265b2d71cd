HW_TESTS = \
	test/hw/cq \
	test/hw/wqe_bytes
check_PROGRAMS += $(HW_TESTS)
TESTS += $(HW_TESTS)

test_hw_cq_LDADD = $(RIG_LIBS)
test_hw_wqe_bytes_LDADD = $(RIG_LIBS)
