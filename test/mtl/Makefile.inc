TESTS += test/mtl/mtl.tap
# test/run-matrix compiles the C files with Open MPI's own compiler.
EXTRA_DIST += test/mtl/mtl.tap test/mtl/rows.sh \
	$(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/test/mtl/*.[ch]))
