libcore_la_SOURCES += \
	src/device/hns.h \
	src/device/hns_uverbs.c \
	src/device/hns_uverbs.h \
	src/device/hns_verbs.c \
	src/device/hns_verbs.h \
	src/device/hns_verbs_context.c \
	src/device/hns_verbs_qp.c \
	src/device/soft_hns.c \
	src/device/soft_hns.h \
	src/hns/peers.c \
	src/hns/poll.c \
	src/hns/port.c \
	src/hns/port.h \
	src/hns/queues.c \
	src/hns/send.c \
	src/hw/hns_cq.c \
	src/hw/hns_cq.h \
	src/hw/hns_qp.c \
	src/hw/hns_qp.h \
	src/hw/hns_rq.c \
	src/hw/hns_rq.h \
	src/hw/hns_sq.h
