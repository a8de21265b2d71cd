check_PROGRAMS += test/fuzz/addresses test/fuzz/nic
TESTS += test/fuzz/addresses test/fuzz/nic

FUZZ_COMMON = test/fuzz/fuzz.c test/fuzz/fuzz.h test/fuzz/zones.c

test_fuzz_nic_SOURCES = $(FUZZ_COMMON) test/fuzz/family.h test/fuzz/hns.c test/fuzz/mlx4.c \
	test/fuzz/mlx5.c test/fuzz/nic.c
test_fuzz_nic_LDADD = $(RIG_LIBS)

test_fuzz_addresses_SOURCES = $(FUZZ_COMMON) test/fuzz/addresses.c src/cli/cli.c src/cli/transport.c src/uct/client.c
test_fuzz_addresses_LDADD = libcheck.la libplugin.la $(UCX_LIBS) $(CMOCKA_LIBS)
