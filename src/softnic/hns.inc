libnic_la_SOURCES += \
	src/hw/hns_abi.h \
	src/hw/hns_format.h \
	src/softnic/hns.h \
	src/softnic/hns_cq.c \
	src/softnic/hns_model.h \
	src/softnic/hns_nic.c \
	src/softnic/hns_qp.c \
	src/softnic/hns_rq.c \
	src/softnic/hns_send.c
