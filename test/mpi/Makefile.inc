# test/run-matrix compiles these with each MPI stack's own compiler.
EXTRA_DIST += test/run-matrix test/harness test/matrix \
	$(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/test/mpi/*.[ch]))
