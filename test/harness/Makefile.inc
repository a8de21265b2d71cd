check_LTLIBRARIES += test/harness/librig.la
test_harness_librig_la_SOURCES = \
	test/harness/node.c \
	test/harness/node.h \
	test/harness/transfer.h \
	test/harness/two_nodes.h \
	test/harness/rings.c \
	test/harness/rings.h \
	test/harness/settings.h test/harness/unit.h \
	test/harness/victim.c \
	test/harness/victim.h
test_harness_librig_la_LIBADD = libcore.la $(CMOCKA_LIBS)
RIG_LIBS = test/harness/librig.la $(UCX_LIBS)

MLX4_ENDS = test/harness/mlx4_ends.c test/harness/mlx4_ends.h
MLX4_LIBS = libcore.la $(UCX_LIBS) $(CMOCKA_LIBS)

EXTRA_DIST += test/run-matrix test/matrix test/harness/fake-hosts \
	$(patsubst $(srcdir)/%,%,$(wildcard $(addprefix $(srcdir)/test/harness/*.,c h sh)))
