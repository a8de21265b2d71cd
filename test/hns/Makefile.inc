TESTS += test/hns/rings test/hns/connections test/hns/setup test/hns/hns.tap
EXTRA_DIST += test/hns/hns.tap
check_PROGRAMS += test/hns/rings test/hns/connections test/hns/setup test/hns/libhns

HNS_RIG = test/hns/rig.c test/hns/rig.h
HNS_RIG_LIBS = libcore.la $(UCX_LIBS) $(CMOCKA_LIBS)

test_hns_rings_SOURCES = test/hns/rings.c $(HNS_RIG)
test_hns_rings_LDADD = $(HNS_RIG_LIBS)
test_hns_connections_SOURCES = test/hns/connections.c $(HNS_RIG)
test_hns_connections_LDADD = $(HNS_RIG_LIBS)
test_hns_libhns_SOURCES = test/hns/libhns.c test/hns/spy.c test/hns/spy.h $(HNS_RIG)
test_hns_libhns_LDADD = $(HNS_RIG_LIBS)
test_hns_setup_SOURCES = test/hns/setup.c $(HNS_RIG)
test_hns_setup_LDADD = $(HNS_RIG_LIBS)
test_hns_setup_LDFLAGS = $(AM_LDFLAGS) \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=memalign,--wrap=free,--wrap=mmap,--wrap=munmap \
	-Wl,--wrap=socket,--wrap=bind,--wrap=listen,--wrap=connect,--wrap=accept4,--wrap=send \
	-Wl,--wrap=getrandom,--wrap=eventfd,--wrap=epoll_create1,--wrap=epoll_ctl,--wrap=close \
	-Wl,--wrap=shmget,--wrap=shmat,--wrap=shmdt,--wrap=ucs_async_set_event_handler
