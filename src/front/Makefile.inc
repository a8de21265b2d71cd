# The front is part of the stub, and like it links no UCX.
libtagwire_la_SOURCES += \
	src/front/count.c \
	src/front/counters.c \
	src/front/counters.h \
	src/front/datatype.c \
	src/front/datatype.h \
	src/front/depth.c \
	src/front/depth.h \
	src/front/front.h \
	src/front/handles.c \
	src/front/handles.h \
	src/front/lock.c \
	src/front/lock.h \
	src/front/match.c \
	src/front/messages.h \
	src/front/receive.c \
	src/front/receive.h \
	src/front/ucp.h \
	src/front/worker.c \
	tm/key_table.c \
	tm/matcher.c \
	tm/unexpected.c
