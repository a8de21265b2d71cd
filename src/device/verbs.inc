libcore_la_SOURCES += \
	src/device/verbs.c \
	src/device/verbs.h \
	src/device/verbs_cache.c \
	src/device/verbs_cache.h \
	src/device/verbs_error.c \
	src/device/verbs_error.h \
	src/device/verbs_events.c \
	src/device/verbs_events.h \
	src/device/verbs_locality.c \
	src/device/verbs_locality.h \
	src/device/verbs_memory.c \
	src/device/verbs_memory.h \
	src/device/verbs_port.c \
	src/device/verbs_port.h
libcore_la_LIBADD += -libverbs $(HWLOC_LIBS)

libcore_la_SOURCES += \
	src/device/mlx5_devx.c \
	src/device/mlx5_devx.h \
	src/device/mlx5_devx_queue.c \
	src/device/mlx5_devx_target.c \
	src/device/mlx5_verbs.c \
	src/device/mlx5_verbs.h \
	src/device/mlx5_verbs_context.c \
	src/device/mlx5_verbs_cq.c \
	src/device/mlx5_verbs_dc.c \
	src/device/mlx5_verbs_dc.h \
	src/device/mlx5_verbs_initiator.c \
	src/device/mlx5_verbs_route.c \
	src/device/mlx5_verbs_target.c \
	src/hw/mlx5_command.h \
	src/hw/mlx5_doorbell.c \
	src/hw/mlx5_doorbell.h
libcore_la_LIBADD += -lmlx5
