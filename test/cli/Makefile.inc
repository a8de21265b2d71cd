CLI_TESTS = test/cli/bench.tap test/cli/command.tap test/cli/configure.tap test/cli/mpirun.tap
TESTS += $(CLI_TESTS)
EXTRA_DIST += $(CLI_TESTS) test/cli/sessions.c test/cli/window_components.c
