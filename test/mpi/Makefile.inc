# test/run-matrix compiles these with each MPI stack's own compiler.
EXTRA_DIST += $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/test/mpi/*.[ch]))
