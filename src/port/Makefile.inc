libcore_la_SOURCES += \
	src/port/atomic.h \
	src/port/log.h \
	src/port/op.h \
	src/port/port.h \
	src/port/settings.c \
	src/port/settings.h \
	src/port/wire.h
