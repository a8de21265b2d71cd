# test/bench/compare compiles these with the MPI that it measures.
EXTRA_DIST += test/bench/compare test/bench/table.awk test/bench/bench.h test/bench/main.c \
	test/bench/measure.c test/bench/workloads.c
