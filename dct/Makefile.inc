libcore_la_SOURCES += \
	dct/credits.c \
	dct/credits.h \
	dct/directory.c \
	dct/directory.h \
	dct/peer.h \
	dct/pool.c \
	dct/pool.h \
	dct/target.c \
	dct/target.h
