SOFTNIC_TESTS = \
	test/softnic/allocations \
	test/softnic/assist \
	test/softnic/chooser \
	test/softnic/copy \
	test/softnic/copy_ways \
	test/softnic/crowded \
	test/softnic/dead_peers \
	test/softnic/departures \
	test/softnic/descriptors \
	test/softnic/head_start \
	test/softnic/key_copies \
	test/softnic/lanes \
	test/softnic/late_writes \
	test/softnic/offers \
	test/softnic/stores \
	test/softnic/mlx5/fast_paths \
	test/softnic/mlx5/nic_checks \
	test/softnic/mlx4/wire
check_PROGRAMS += $(SOFTNIC_TESTS)
TESTS += $(SOFTNIC_TESTS)

test_softnic_allocations_LDADD = $(RIG_LIBS)
test_softnic_assist_LDADD = $(RIG_LIBS)
test_softnic_chooser_LDADD = $(RIG_LIBS)
test_softnic_copy_LDADD = $(RIG_LIBS)
test_softnic_copy_ways_LDADD = $(RIG_LIBS)
test_softnic_crowded_LDADD = $(RIG_LIBS)
test_softnic_dead_peers_LDADD = $(RIG_LIBS)
test_softnic_departures_LDADD = $(RIG_LIBS)
test_softnic_descriptors_LDADD = $(RIG_LIBS)
test_softnic_head_start_LDADD = $(RIG_LIBS)
test_softnic_key_copies_LDADD = $(RIG_LIBS)
test_softnic_lanes_LDADD = $(RIG_LIBS)
test_softnic_late_writes_LDADD = $(RIG_LIBS)
test_softnic_offers_LDADD = $(RIG_LIBS)
test_softnic_stores_LDADD = $(RIG_LIBS)
test_softnic_mlx5_fast_paths_LDADD = $(RIG_LIBS)
test_softnic_mlx5_nic_checks_LDADD = $(RIG_LIBS)
test_softnic_mlx4_wire_LDADD = $(RIG_LIBS)
