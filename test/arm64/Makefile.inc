EXTRA_DIST += test/arm64/check.tap test/arm64/enter test/arm64/kernel.c test/arm64/prepare \
	test/arm64/run

ARM64_TESTS = $(SOFTNIC_TESTS) $(HW_TESTS) $(TM_TESTS) $(DCT_TESTS) $(MLX5_TESTS) $(PROTO_TESTS) \
	$(RSS_TESTS) test/mlx4/rings \
	test/uct/uct-tests test/hns/rings test/hns/connections test/hns/setup test/hns/hns.tap \
	test/arm64/check.tap

.PHONY: check-arm64 check-under-qemu
check-arm64:
	$(srcdir)/test/arm64/run

# These are for the cross build that the first target makes.
.libs/qemu-kernel.so: test/arm64/kernel.c
	$(CC) -D_GNU_SOURCE $(TW_WARN_CFLAGS) $(CFLAGS) -shared -fPIC -o $@ $<

check-under-qemu: $(ARM64_TESTS) test/hns/libhns .libs/qemu-kernel.so
	$(srcdir)/test/arm64/enter $(MAKE) check-TESTS check_PROGRAMS= check_LTLIBRARIES= \
		TESTS='$(ARM64_TESTS)' \
		LOG_COMPILER='env QEMU_SET_ENV=LD_PRELOAD=$(abs_builddir)/.libs/qemu-kernel.so'
