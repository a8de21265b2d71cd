libnic_la_SOURCES += \
	src/base/allocate.h \
	src/base/atomic.h \
	src/base/clock.h \
	src/base/compiler.h \
	src/base/copy.h \
	src/base/descriptors.h \
	src/base/error.c \
	src/base/error.h \
	src/base/events.h \
	src/base/guard.c \
	src/base/guard.h \
	src/base/host.h \
	src/base/memcheck.c \
	src/base/memcheck.h \
	src/base/ordering.h \
	src/base/oversubscription.c \
	src/base/oversubscription.h
