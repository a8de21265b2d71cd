libcore_la_SOURCES += \
	rss/channel.c \
	rss/channel.h \
	rss/flow.c \
	rss/flow.h \
	rss/frame.c \
	rss/frame.h \
	rss/internal.h \
	rss/messages.c \
	rss/options.c \
	rss/options.h \
	rss/poll.c \
	rss/queues.c \
	rss/queues.h \
	rss/receive.c \
	rss/recovery.c \
	rss/reply.c \
	rss/sender.c \
	rss/sender.h \
	rss/serve.c \
	rss/timer.c \
	rss/transfer.c \
	rss/transmit.c
