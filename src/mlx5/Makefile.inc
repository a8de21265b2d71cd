libcore_la_SOURCES += \
	src/mlx5/buffers.h \
	src/mlx5/peers.c \
	src/mlx5/port.c \
	src/mlx5/port.h \
	src/mlx5/receive.c \
	src/mlx5/send.c
