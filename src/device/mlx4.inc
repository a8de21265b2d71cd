libcore_la_SOURCES += \
	src/device/mlx4.h \
	src/device/mlx4_keys.c \
	src/device/mlx4_keys.h \
	src/device/mlx4_soft.c \
	src/device/mlx4_soft.h \
	src/device/mlx4_verbs.c \
	src/device/mlx4_verbs.h \
	src/device/mlx4_verbs_context.c \
	src/device/mlx4_verbs_rss.c \
	src/device/mlx4_verbs_sq.c
libcore_la_LIBADD += -lmlx4
