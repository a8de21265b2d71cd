CLI_TESTS = test/cli/configure.tap test/cli/stub.tap test/cli/command.tap test/cli/mpirun.tap
TESTS += $(CLI_TESTS)
EXTRA_DIST += $(CLI_TESTS) test/cli/tap.sh test/cli/fake_ucx.c test/cli/fake-hosts \
	test/cli/sessions.c test/cli/window_components.c

check_PROGRAMS += test/cli/list_components
test_cli_list_components_LDADD = -ldl
