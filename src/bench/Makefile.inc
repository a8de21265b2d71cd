tagwire_SOURCES += \
	src/bench/command.c \
	src/bench/launch.c \
	src/bench/launch.h \
	src/bench/options.c \
	src/bench/options.h \
	src/bench/plan.c \
	src/bench/plan.h \
	src/bench/report.c \
	src/bench/report.h \
	src/bench/sample.c \
	src/bench/sample.h
tagwire_helper_SOURCES += src/bench/list.c src/bench/sample.c

# The command finds its MPI program beside the plugin.
benchexecdir = $(pkglibdir)
if OMPI
benchexec_PROGRAMS = tagwire-bench-mpi
endif
tagwire_bench_mpi_SOURCES = \
	src/bench/mpi_main.c \
	src/bench/mpi_run.h \
	src/bench/mpi_workloads.c \
	src/bench/sample.c
tagwire_bench_mpi_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src $(MPI_CFLAGS)
tagwire_bench_mpi_LDADD = $(MPI_LIBS)
