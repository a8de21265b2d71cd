EXTRA_DIST += contrib/build.sh contrib/install-deps contrib/quickstart contrib/run-tests \
	contrib/packages-build.txt contrib/packages-lint.txt contrib/packages-test.txt \
	contrib/examples/ring.c contrib/plot-bench
