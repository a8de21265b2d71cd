tagwire_SOURCES += \
	src/cli/bench/app.c \
	src/cli/bench/app.h \
	src/cli/bench/command.c \
	src/cli/bench/compare.c \
	src/cli/bench/compare.h \
	src/cli/bench/job.c \
	src/cli/bench/job.h \
	src/cli/bench/launch.c \
	src/cli/bench/launch.h \
	src/cli/bench/options.c \
	src/cli/bench/options.h \
	src/cli/bench/plan.c \
	src/cli/bench/plan.h \
	src/cli/bench/report.c \
	src/cli/bench/report.h \
	src/cli/bench/stack.c \
	src/cli/bench/stack.h \
	src/cli/bench/statistics.c \
	src/cli/bench/statistics.h \
	src/cli/bench/workloads.c \
	src/cli/bench/workloads.h
tagwire_LDADD = -lm
tagwire_helper_SOURCES += src/cli/bench/list.c src/cli/bench/measure.c src/cli/bench/turns.c

# The command finds its programs beside the plugin.
benchexecdir = $(pkglibdir)
benchexec_PROGRAMS = tagwire-bench-ucp
tagwire_bench_ucp_SOURCES = \
	src/cli/bench/measure.c \
	src/cli/bench/turns.c \
	src/cli/bench/ucp_main.c \
	src/cli/bench/ucp_pair.c \
	src/cli/bench/ucp_pair.h \
	src/cli/cli.c \
	src/cli/transport.c src/uct/client.c
tagwire_bench_ucp_CPPFLAGS = $(AM_CPPFLAGS)
tagwire_bench_ucp_LDADD = $(UCX_LIBS) -lucp

# Headers come first, each after those that it needs.
BENCH_MPI_FILES = \
	src/base/clock.h \
	src/cli/bench/turns.h \
	src/cli/bench/measure.h \
	src/cli/bench/payload.h \
	src/cli/bench/mpi_part.h \
	src/cli/bench/turns.c \
	src/cli/bench/measure.c \
	src/cli/bench/mpi_main.c \
	src/cli/bench/mpi_pairs.c \
	src/cli/bench/mpi_queues.c \
	src/cli/bench/mpi_rma.c
if OMPI
benchexec_PROGRAMS += tagwire-bench-mpi
endif
tagwire_bench_mpi_SOURCES = $(BENCH_MPI_FILES)
tagwire_bench_mpi_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src $(MPI_CFLAGS)
tagwire_bench_mpi_LDADD = $(MPI_LIBS) -lpthread

# The same program as one file, which `tagwire bench --mpirun` compiles for any other MPI.
benchexec_DATA = tagwire-bench-mpi.c
CLEANFILES += $(benchexec_DATA)
tagwire-bench-mpi.c: $(BENCH_MPI_FILES)
	$(AM_V_GEN)sed -e '/^#include "/d' -e '/^#pragma once/d' $^ >$@
