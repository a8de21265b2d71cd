EXTRA_DIST += test/arm64/check.tap test/arm64/cross_memory.c test/arm64/enter test/arm64/prepare \
	test/arm64/run

# QEMU ignores RLIMIT_AS, which two that are left out need, and is too slow for rss/channel.
ARM64_TESTS = $(filter-out test/softnic/descriptors test/softnic/lanes,$(SOFTNIC_TESTS)) \
	$(HW_TESTS) $(TM_TESTS) $(DCT_TESTS) $(MLX5_TESTS) $(PROTO_TESTS) test/mlx4/rings \
	$(filter-out test/rss/channel,$(RSS_TESTS)) \
	test/uct/uct-tests test/hns/rings test/hns/connections test/hns/setup test/hns/hns.tap \
	test/arm64/check.tap

.PHONY: check-arm64 check-under-qemu
check-arm64:
	$(srcdir)/test/arm64/run

# These are for the cross build that the first target makes.
.libs/cross-memory.so: test/arm64/cross_memory.c
	$(CC) -D_GNU_SOURCE $(TW_WARN_CFLAGS) $(CFLAGS) -shared -fPIC -o $@ $<

check-under-qemu: $(ARM64_TESTS) test/hns/libhns .libs/cross-memory.so
	$(srcdir)/test/arm64/enter $(MAKE) check-TESTS check_PROGRAMS= check_LTLIBRARIES= \
		TESTS='$(ARM64_TESTS)' \
		LOG_COMPILER='env QEMU_SET_ENV=LD_PRELOAD=$(abs_builddir)/.libs/cross-memory.so'
