libcore_la_SOURCES += \
	src/device/device.c \
	src/device/device.h \
	src/device/mlx5.h \
	src/device/soft.c \
	src/device/soft.h \
	src/device/soft_mlx5.c \
	src/device/soft_mlx5.h
