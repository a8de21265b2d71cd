if MTL
pkglib_LTLIBRARIES += mca_mtl_tagwire.la libtagwire_mtl.la
endif

# Open MPI finds a component by its file name. This one only loads the next.
mca_mtl_tagwire_la_SOURCES = src/mtl/entry.c
mca_mtl_tagwire_la_CPPFLAGS = $(AM_CPPFLAGS) $(MTL_CFLAGS)
mca_mtl_tagwire_la_LDFLAGS = -module -avoid-version -Wl,-z,defs
mca_mtl_tagwire_la_LIBADD = $(MPI_LIBS) -ldl

libtagwire_mtl_la_SOURCES = \
	src/front/counters.c \
	src/front/counters.h \
	src/mtl/arrival.c \
	src/mtl/arrival.h \
	src/mtl/bounce.c \
	src/mtl/bounce.h \
	src/mtl/choice.c \
	src/mtl/choice.h \
	src/mtl/component.c \
	src/mtl/counters.c \
	src/mtl/counters.h \
	src/mtl/fence.h \
	src/mtl/fetch.c \
	src/mtl/fetch.h \
	src/mtl/gaps.c \
	src/mtl/gaps.h \
	src/mtl/held.h \
	src/mtl/hosts.c \
	src/mtl/hosts.h \
	src/mtl/iface.c \
	src/mtl/iface.h \
	src/mtl/mtl.h \
	src/mtl/peer.c \
	src/mtl/peer.h \
	src/mtl/pmix.h \
	src/mtl/pml.c \
	src/mtl/pml.h \
	src/mtl/pml_request.c \
	src/mtl/pml_request.h \
	src/mtl/pml_send.c \
	src/mtl/pml_send.h \
	src/mtl/probe.c \
	src/mtl/probe.h \
	src/mtl/receive.c \
	src/mtl/receive.h \
	src/mtl/request.c \
	src/mtl/request.h \
	src/mtl/send.c \
	src/mtl/send.h \
	src/mtl/stream.c \
	src/mtl/stream.h \
	src/mtl/unexpected.c \
	src/mtl/unexpected.h \
	src/mtl/wait.c \
	src/mtl/wait.h \
	src/mtl/wire.h \
	src/stub/loader.c \
	src/uct/client.c \
	tm/key_table.c \
	tm/matcher.c \
	tm/unexpected.c
libtagwire_mtl_la_CPPFLAGS = $(AM_CPPFLAGS) $(MTL_CFLAGS)
# With -fsanitize=bool, gcc 12 hoists a volatile load out of a loop in Open MPI's wait_sync.h.
libtagwire_mtl_la_CFLAGS = $(AM_CFLAGS) $(LTO_CFLAGS) -fno-sanitize=bool
libtagwire_mtl_la_LDFLAGS = -module -avoid-version -Wl,-z,defs
libtagwire_mtl_la_LIBADD = $(UCX_LIBS) $(MPI_LIBS) $(MTL_LIBS) -ldl
EXTRA_DIST += src/mtl/fallback
TIDY_FLAGS += $(MTL_CFLAGS)
