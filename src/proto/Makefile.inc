libcore_la_SOURCES += \
	src/proto/acknowledge.c \
	src/proto/counters.h \
	src/proto/deliver.c \
	src/proto/descriptor.c \
	src/proto/endpoint.c \
	src/proto/fetch.c \
	src/proto/hand_back.c \
	src/proto/idle.c \
	src/proto/idle.h \
	src/proto/pending.c \
	src/proto/pool.c \
	src/proto/pool.h \
	src/proto/progress.c \
	src/proto/receive.c \
	src/proto/receive.h \
	src/proto/request.c \
	src/proto/request.h \
	src/proto/rma.c \
	src/proto/rndv_send.c \
	src/proto/send.c \
	src/proto/siblings.c \
	src/proto/siblings.h \
	src/proto/state.h \
	src/proto/transport.c \
	src/proto/transport.h
