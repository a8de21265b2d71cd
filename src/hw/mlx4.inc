libcore_la_SOURCES += \
	src/hw/mlx4_cq.c \
	src/hw/mlx4_cq.h \
	src/hw/mlx4_format.h \
	src/hw/mlx4_packet.h \
	src/hw/mlx4_sq.c \
	src/hw/mlx4_sq.h \
	src/hw/mlx4_wq.h
