libnic_la_SOURCES += \
	src/softnic/mlx4.h \
	src/softnic/mlx4_capture.c \
	src/softnic/mlx4_capture.h \
	src/softnic/mlx4_cq.c \
	src/softnic/mlx4_faults.c \
	src/softnic/mlx4_faults.h \
	src/softnic/mlx4_hash.c \
	src/softnic/mlx4_hash.h \
	src/softnic/mlx4_memo.c \
	src/softnic/mlx4_memo.h \
	src/softnic/mlx4_model.h \
	src/softnic/mlx4_nic.c \
	src/softnic/mlx4_parse.c \
	src/softnic/mlx4_parse.h \
	src/softnic/mlx4_sq.c \
	src/softnic/mlx4_steer.c \
	src/softnic/mlx4_wire.c \
	src/softnic/mlx4_wire.h \
	src/softnic/mlx4_wq.c
