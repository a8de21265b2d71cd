# test/run-matrix compiles these with each MPI stack's own compiler.
EXTRA_DIST += test/differential/control/flipped_bit.c \
	$(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/test/differential/*.[ch]))
