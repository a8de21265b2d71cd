libcore_la_SOURCES += \
	src/hns/peers.c \
	src/hns/poll.c \
	src/hns/port.c \
	src/hns/port.h \
	src/hns/queues.c \
	src/hns/send.c
