MLX4_TESTS = test/mlx4/channel test/mlx4/fuzz test/mlx4/rings test/mlx4/timer test/mlx4/wire
check_PROGRAMS += $(MLX4_TESTS) test/mlx4/stock
TESTS += $(MLX4_TESTS) test/mlx4/mlx4.tap
EXTRA_DIST += test/mlx4/computes.c test/mlx4/mlx4.tap

MLX4_ENDS = test/mlx4/ends.c test/mlx4/ends.h
MLX4_LIBS = libcore.la $(UCX_LIBS) $(CMOCKA_LIBS)
test_mlx4_channel_SOURCES = test/mlx4/channel.c $(MLX4_ENDS)
test_mlx4_channel_LDADD = $(MLX4_LIBS)
test_mlx4_fuzz_SOURCES = test/mlx4/fuzz.c $(MLX4_ENDS)
test_mlx4_fuzz_LDADD = $(MLX4_LIBS)
test_mlx4_rings_SOURCES = test/mlx4/rings.c test/mlx4/vectors.h $(MLX4_ENDS)
test_mlx4_rings_LDADD = $(MLX4_LIBS)
test_mlx4_timer_SOURCES = test/mlx4/timer.c $(MLX4_ENDS)
test_mlx4_timer_LDADD = $(MLX4_LIBS)
test_mlx4_timer_LDFLAGS = $(AM_LDFLAGS) \
	-Wl,--wrap=clock_gettime,--wrap=getrusage,--wrap=timerfd_create,--wrap=timerfd_settime \
	-Wl,--wrap=ucs_async_set_event_handler,--wrap=ucs_async_remove_handler
test_mlx4_wire_LDADD = $(MLX4_LIBS)
test_mlx4_stock_SOURCES = test/mlx4/stock.c test/mlx4/vectors.h
test_mlx4_stock_LDADD = $(CMOCKA_LIBS) -lmlx4 -libverbs
