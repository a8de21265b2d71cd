libtagwire_emu_la_SOURCES += \
	src/emu/hns.c \
	src/emu/hns.h \
	src/emu/hns_doorbell.c \
	src/emu/hns_queues.c
