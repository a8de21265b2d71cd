libcore_la_SOURCES += \
	src/rc/call.c \
	src/rc/call.h \
	src/rc/connection.c \
	src/rc/connection.h \
	src/rc/credits.h \
	src/rc/listener.c \
	src/rc/listener.h \
	src/rc/manager.c \
	src/rc/manager.h \
	src/rc/socket.c \
	src/rc/socket.h
