TESTS += test/front/front.tap
EXTRA_DIST += test/front/front.tap

check_PROGRAMS += test/front/cost test/front/every-order test/front/random-calls
FRONT_LOOP = test/front/loop.c test/front/loop.h
test_front_cost_SOURCES = test/front/cost.c $(FRONT_LOOP)
test_front_cost_LDADD = $(UCX_LIBS) -lucp
test_front_every_order_SOURCES = test/front/every_order.c $(FRONT_LOOP)
test_front_every_order_LDADD = $(UCX_LIBS) -lucp
test_front_random_calls_SOURCES = test/front/random_calls.c test/front/receives.c \
	test/front/receives.h $(FRONT_LOOP)
test_front_random_calls_LDADD = $(UCX_LIBS) -lucp -lpthread
check_PROGRAMS += test/front/own_lock test/front/yields
test_front_own_lock_SOURCES = test/front/own_lock.c $(FRONT_LOOP)
test_front_own_lock_LDADD = $(UCX_LIBS) -lucp -lpthread
test_front_yields_SOURCES = test/front/yields.c $(FRONT_LOOP)
test_front_yields_LDADD = $(UCX_LIBS) -lucp -lpthread
