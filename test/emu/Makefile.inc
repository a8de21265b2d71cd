TESTS += test/emu/emulate.tap
EXTRA_DIST += test/emu/emulate.tap test/emu/rows.sh test/emu/on-host test/emu/late_cancel.c \
	test/emu/neighbour_times.c test/emu/time-neighbours

TESTS += test/emu/judge.tap
EXTRA_DIST += test/emu/judge.tap test/emu/compare.py test/emu/differences.txt
check_PROGRAMS += test/emu/every-operation
test_emu_every_operation_SOURCES = test/emu/every_operation.c
test_emu_every_operation_LDADD = libplugin.la $(UCX_LIBS)

EMU_RIG = test/emu/rig.c test/emu/rig.h
EMU_RIG_LIBS = $(CMOCKA_LIBS) -lmlx5 -libverbs

check_PROGRAMS += test/emu/commands test/emu/traffic test/emu/scenario
test_emu_commands_SOURCES = test/emu/commands.c $(EMU_RIG)
test_emu_commands_LDADD = $(EMU_RIG_LIBS)
test_emu_traffic_SOURCES = test/emu/traffic.c $(EMU_RIG)
test_emu_traffic_LDADD = $(EMU_RIG_LIBS)
test_emu_scenario_SOURCES = test/emu/scenario.c $(EMU_RIG)
test_emu_scenario_LDADD = $(EMU_RIG_LIBS)
