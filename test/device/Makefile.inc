TESTS += test/device/verbs.tap
EXTRA_DIST += test/device/verbs.tap test/device/cross-compile

# verbs.tap runs these, most of them under the emulator.
check_PROGRAMS += test/device/choice test/device/doorbell test/device/memory test/device/queues \
	test/device/setup
test_device_choice_LDADD = libcore.la $(UCX_LIBS) $(CMOCKA_LIBS)
test_device_doorbell_LDADD = libcore.la $(UCX_LIBS) $(CMOCKA_LIBS)
test_device_memory_LDADD = libcore.la $(UCX_LIBS) $(CMOCKA_LIBS)
test_device_queues_LDADD = libcore.la $(UCX_LIBS) $(CMOCKA_LIBS)
test_device_setup_LDADD = libcore.la $(UCX_LIBS)

.PHONY: cross-compile
cross-compile: config.h
	@printf '%s\n' $(filter-out test/%,$(filter %.c,$(SOURCES))) | \
		$(srcdir)/test/device/cross-compile $(TW_WARN_CFLAGS) $(filter-out -m%,$(TIDY_FLAGS))
