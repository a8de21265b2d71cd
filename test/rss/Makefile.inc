RSS_TESTS = test/rss/channel test/rss/fuzz test/rss/timer
check_PROGRAMS += $(RSS_TESTS)
TESTS += $(RSS_TESTS)

test_rss_channel_SOURCES = test/rss/channel.c $(MLX4_ENDS)
test_rss_channel_LDADD = $(MLX4_LIBS)
test_rss_fuzz_SOURCES = test/rss/fuzz.c $(MLX4_ENDS)
test_rss_fuzz_LDADD = $(MLX4_LIBS)
test_rss_timer_SOURCES = test/rss/timer.c $(MLX4_ENDS)
test_rss_timer_LDADD = $(MLX4_LIBS)
test_rss_timer_LDFLAGS = $(AM_LDFLAGS) \
	-Wl,--wrap=clock_gettime,--wrap=getrusage,--wrap=timerfd_create,--wrap=timerfd_settime \
	-Wl,--wrap=ucs_async_set_event_handler,--wrap=ucs_async_remove_handler
