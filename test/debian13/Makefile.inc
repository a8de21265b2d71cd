EXTRA_DIST += test/debian13/enter test/debian13/run

.PHONY: check-debian13
check-debian13:
	$(srcdir)/test/debian13/enter test/debian13/run
