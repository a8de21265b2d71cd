check_LTLIBRARIES += test/unit/librig.la
test_unit_librig_la_SOURCES = \
	test/unit/node.c \
	test/unit/node.h \
	test/unit/rings.c \
	test/unit/rings.h \
	test/unit/unit.h
test_unit_librig_la_LIBADD = libcore.la $(CMOCKA_LIBS)

UNIT_LIBS = test/unit/librig.la $(UCX_LIBS)
UNIT_TESTS = \
	test/unit/completed_sends \
	test/unit/crowded \
	test/unit/dead_peers \
	test/unit/departures \
	test/unit/descriptors \
	test/unit/fast_paths \
	test/unit/head_start \
	test/unit/initiators \
	test/unit/interleavings \
	test/unit/key_copies \
	test/unit/lanes \
	test/unit/late_writes \
	test/unit/nic_checks \
	test/unit/posted_wqes \
	test/unit/no_memory \
	test/unit/taglist \
	test/unit/target \
	test/unit/wqe_bytes
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)

test_unit_completed_sends_LDADD = $(UNIT_LIBS)
test_unit_crowded_LDADD = $(UNIT_LIBS)
test_unit_dead_peers_SOURCES = test/unit/dead_peers.c test/unit/victim.c test/unit/victim.h
test_unit_dead_peers_LDADD = $(UNIT_LIBS)
test_unit_departures_LDADD = $(UNIT_LIBS)
test_unit_descriptors_LDADD = $(UNIT_LIBS)
test_unit_fast_paths_LDADD = $(UNIT_LIBS)
test_unit_head_start_LDADD = $(UNIT_LIBS)
test_unit_initiators_LDADD = $(UNIT_LIBS)
test_unit_interleavings_LDADD = $(UNIT_LIBS)
test_unit_key_copies_LDADD = $(UNIT_LIBS)
test_unit_lanes_LDADD = $(UNIT_LIBS)
test_unit_late_writes_SOURCES = test/unit/late_writes.c test/unit/victim.c test/unit/victim.h
test_unit_late_writes_LDADD = $(UNIT_LIBS)
test_unit_nic_checks_LDADD = $(UNIT_LIBS)
test_unit_posted_wqes_LDADD = $(UNIT_LIBS)
test_unit_no_memory_LDADD = $(UNIT_LIBS)
test_unit_no_memory_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc
test_unit_taglist_LDADD = $(UNIT_LIBS)
test_unit_target_LDADD = $(UNIT_LIBS)
test_unit_wqe_bytes_LDADD = $(UNIT_LIBS)
