libtagwire_emu_la_SOURCES += \
	src/emu/mlx4.c \
	src/emu/mlx4.h \
	src/emu/mlx4_flow.c \
	src/emu/mlx4_poll.c \
	src/emu/mlx4_queues.c \
	src/emu/mlx4_rss.c
