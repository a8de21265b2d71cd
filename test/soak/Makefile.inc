# The MPI programs here are compiled by the scripts that run them.
EXTRA_DIST += test/soak/alltoall.c test/soak/footprint.c test/soak/footprint.h test/soak/scale \
	test/soak/job.sh test/soak/soak.c

SOAK_MESSAGES = 100000000
SOAK_DEVICE = soft-
SOAK_VIA = ucx

.PHONY: soak
soak: all
	SOAK_MESSAGES=$(SOAK_MESSAGES) $(srcdir)/test/run-matrix --full --debian . \
		--only '^faults/soak/device=$(SOAK_DEVICE)[^/]*/via=$(SOAK_VIA)'
