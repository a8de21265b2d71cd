MLX5_TESTS = \
	test/mlx5/accesses \
	test/mlx5/completed_sends \
	test/mlx5/loopback \
	test/mlx5/posted_wqes \
	test/mlx5/turns
check_PROGRAMS += $(MLX5_TESTS)
TESTS += $(MLX5_TESTS)

test_mlx5_accesses_LDADD = $(RIG_LIBS)
test_mlx5_completed_sends_LDADD = $(RIG_LIBS)
test_mlx5_loopback_LDADD = $(RIG_LIBS)
test_mlx5_posted_wqes_LDADD = $(RIG_LIBS)
test_mlx5_turns_LDADD = $(RIG_LIBS)
