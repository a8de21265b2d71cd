libcore_la_SOURCES += \
	src/hns/rc/call.c \
	src/hns/rc/call.h \
	src/hns/rc/connection.c \
	src/hns/rc/connection.h \
	src/hns/rc/credits.h \
	src/hns/rc/listener.c \
	src/hns/rc/manager.c \
	src/hns/rc/manager.h \
	src/hns/rc/socket.c \
	src/hns/rc/socket.h
