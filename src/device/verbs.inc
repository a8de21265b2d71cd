libcore_la_SOURCES += \
	src/device/verbs.c \
	src/device/verbs.h \
	src/device/verbs_cache.c \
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
