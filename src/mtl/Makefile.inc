# Open MPI finds a component by its file name.
if MTL
pkglib_LTLIBRARIES += mca_mtl_tagwire.la
endif
mca_mtl_tagwire_la_SOURCES = \
	src/mtl/arrival.c \
	src/mtl/arrival.h \
	src/mtl/component.c \
	src/mtl/datatype.h \
	src/mtl/direct.c \
	src/mtl/direct.h \
	src/mtl/direct_request.c \
	src/mtl/direct_request.h \
	src/mtl/direct_send.c \
	src/mtl/direct_send.h \
	src/mtl/fetch.c \
	src/mtl/fetch.h \
	src/mtl/handover.h \
	src/mtl/iface.c \
	src/mtl/iface.h \
	src/mtl/mtl.h \
	src/mtl/peer.c \
	src/mtl/peer.h \
	src/mtl/probe.c \
	src/mtl/probe.h \
	src/mtl/receive.c \
	src/mtl/receive.h \
	src/mtl/request.c \
	src/mtl/request.h \
	src/mtl/send.c \
	src/mtl/send.h \
	src/mtl/unexpected.c \
	src/mtl/unexpected.h \
	src/mtl/wire.h \
	src/stub/loader.c \
	tm/key_table.c
mca_mtl_tagwire_la_CPPFLAGS = $(AM_CPPFLAGS) $(MTL_CFLAGS)
# With -fsanitize=bool, gcc 12 hoists a volatile load out of a loop in Open MPI's wait_sync.h.
mca_mtl_tagwire_la_CFLAGS = $(AM_CFLAGS) $(LTO_CFLAGS) -fno-sanitize=bool
mca_mtl_tagwire_la_LDFLAGS = -module -avoid-version -Wl,-z,defs
mca_mtl_tagwire_la_LIBADD = $(UCX_LIBS) $(MPI_LIBS) -lopen-rte -lopen-pal -ldl
TIDY_FLAGS += $(MTL_CFLAGS)
