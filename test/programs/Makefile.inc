# test/run-matrix compiles these with each MPI stack's own compiler.
EXTRA_DIST += test/ucx-matrix \
	$(patsubst $(srcdir)/%,%,$(wildcard $(addprefix $(srcdir)/test/programs/*.,c h py)))
