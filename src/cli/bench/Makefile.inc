tagwire_SOURCES += \
	src/cli/bench/command.c \
	src/cli/bench/launch.c \
	src/cli/bench/launch.h \
	src/cli/bench/options.c \
	src/cli/bench/options.h \
	src/cli/bench/plan.c \
	src/cli/bench/plan.h \
	src/cli/bench/report.c \
	src/cli/bench/report.h \
	src/cli/bench/sample.c \
	src/cli/bench/sample.h
tagwire_helper_SOURCES += src/cli/bench/list.c src/cli/bench/sample.c

# The command finds its MPI program beside the plugin.
benchexecdir = $(pkglibdir)
if OMPI
benchexec_PROGRAMS = tagwire-bench-mpi
endif
tagwire_bench_mpi_SOURCES = \
	src/cli/bench/mpi_main.c \
	src/cli/bench/mpi_run.h \
	src/cli/bench/mpi_workloads.c \
	src/cli/bench/sample.c
tagwire_bench_mpi_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src $(MPI_CFLAGS)
tagwire_bench_mpi_LDADD = $(MPI_LIBS)
