libcore_la_SOURCES += \
	src/mlx4/peers.c \
	src/mlx4/port.c \
	src/mlx4/port.h \
	src/mlx4/send.c
