TESTS += test/device/verbs.tap test/device/quirks.tap
EXTRA_DIST += test/device/quirks.tap test/device/verbs.tap test/device/cross-compile

# Those run these, most of them under the emulator.
check_PROGRAMS += test/device/choice test/device/doorbell test/device/memory test/device/queues \
	test/device/setup test/device/hedges
test_device_choice_LDADD = libcore.la $(UCX_LIBS) $(CMOCKA_LIBS)
test_device_doorbell_LDADD = libcore.la $(UCX_LIBS) $(CMOCKA_LIBS)
test_device_hedges_LDADD = $(RIG_LIBS)
test_device_memory_LDADD = libcore.la $(UCX_LIBS) $(CMOCKA_LIBS)
test_device_queues_LDADD = libcore.la $(UCX_LIBS) $(CMOCKA_LIBS)
test_device_setup_LDADD = libcore.la $(UCX_LIBS)

.PHONY: cross-compile
cross-compile: config.h
	@printf '%s\n' $(filter-out test/%,$(filter %.c,$(SOURCES))) | \
		$(srcdir)/test/device/cross-compile $(TW_WARN_CFLAGS) $(filter-out -m%,$(TIDY_FLAGS))
