libcore_la_SOURCES += \
	src/hw/barrier.h \
	src/hw/mlx5_cq.c \
	src/hw/mlx5_cq.h \
	src/hw/mlx5_format.h \
	src/hw/mlx5_segments.h \
	src/hw/mlx5_sq.c \
	src/hw/mlx5_sq.h \
	src/hw/mlx5_srq.c \
	src/hw/mlx5_srq.h
