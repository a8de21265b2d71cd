libcore_la_SOURCES += \
	tm/key_table.c \
	tm/key_table.h \
	tm/list_wqe.h \
	tm/matcher.c \
	tm/matcher.h \
	tm/posted.c \
	tm/posted.h \
	tm/receive.h \
	tm/taglist.c \
	tm/taglist.h \
	tm/unexpected.c \
	tm/unexpected.h
