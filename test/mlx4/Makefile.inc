check_PROGRAMS += test/mlx4/rings test/mlx4/stock
TESTS += test/mlx4/rings test/mlx4/mlx4.tap
EXTRA_DIST += test/mlx4/computes.c test/mlx4/mlx4.tap

test_mlx4_rings_SOURCES = test/mlx4/rings.c test/mlx4/vectors.h $(MLX4_ENDS)
test_mlx4_rings_LDADD = $(MLX4_LIBS)
test_mlx4_stock_SOURCES = test/mlx4/stock.c test/mlx4/vectors.h
test_mlx4_stock_LDADD = $(CMOCKA_LIBS) -lmlx4 -libverbs
