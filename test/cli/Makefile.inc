CLI_TESTS = test/cli/bench.tap test/cli/check.tap test/cli/command.tap test/cli/configure.tap \
	test/cli/mpirun.tap test/cli/summary.tap
TESTS += $(CLI_TESTS)
EXTRA_DIST += $(CLI_TESTS) test/cli/habits.c test/cli/leftovers.c test/cli/optional_calls.c \
	test/cli/poll_interval.c test/cli/revoke.c test/cli/sessions.c test/cli/shmem.c \
	test/cli/signals.c test/cli/window_components.c test/cli/yielders.c

check_PROGRAMS += test/cli/bench_statistics
TESTS += test/cli/bench_statistics
test_cli_bench_statistics_SOURCES = test/cli/bench_statistics.c src/cli/bench/statistics.c
test_cli_bench_statistics_LDADD = $(CMOCKA_LIBS)
