EXTRA_DIST += test/yama/boot test/yama/each-scope test/yama/init test/yama/log_ptracer.c

YAMA_ROWS = $(abs_srcdir)/test/run-matrix --full --debian $(abs_builddir) --only ^yama/kernel

# The run on this kernel also compiles the programs, which the emulated CPU would take long over.
.PHONY: check-yama
check-yama: all
	$(srcdir)/contrib/install-deps yama
	$(YAMA_ROWS)
	$(srcdir)/test/yama/boot guest $(abs_srcdir)/test/yama/each-scope $(abs_builddir)/matrix $(YAMA_ROWS)
