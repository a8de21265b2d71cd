pkglib_LTLIBRARIES += libtagwire_emu.la
libtagwire_emu_la_SOURCES = \
	src/emu/command.c \
	src/emu/command.h \
	src/emu/context.c \
	src/emu/cq.c \
	src/emu/device.c \
	src/emu/device.h \
	src/emu/domain.c \
	src/emu/events.c \
	src/emu/events.h \
	src/emu/family.h \
	src/emu/file.c \
	src/emu/hns.c \
	src/emu/hns.h \
	src/emu/hns_poll.c \
	src/emu/hns_queues.c \
	src/emu/interpose.c \
	src/emu/mlx4.c \
	src/emu/mlx4.h \
	src/emu/mlx4_flow.c \
	src/emu/mlx4_poll.c \
	src/emu/mlx4_queues.c \
	src/emu/mlx4_rss.c \
	src/emu/mlx5.c \
	src/emu/mlx5.h \
	src/emu/mlx5_devx.c \
	src/emu/mlx5_devx_caps.c \
	src/emu/mlx5_devx_qp.c \
	src/emu/mlx5_devx_queues.c \
	src/emu/mlx5_firmware.h \
	src/emu/mlx5_mailbox.h \
	src/emu/mlx5_poll.c \
	src/emu/mlx5_queues.c \
	src/emu/mlx5_subscription.c \
	src/emu/mlx5_uar.c \
	src/emu/mlx5_verbs.c \
	src/emu/object.c \
	src/emu/object.h \
	src/emu/pin.c \
	src/emu/qp.c \
	src/emu/report.c \
	src/emu/settings.c \
	src/emu/settings.h \
	src/emu/srq.c \
	src/emu/thread.c
libtagwire_emu_la_CFLAGS = $(AM_CFLAGS)
libtagwire_emu_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete -fno-lto
libtagwire_emu_la_LIBADD = libnic.la

EXTRA_DIST += src/emu/make-sysfs
noinst_DATA = .libs/sysfs

.libs/sysfs: src/emu/make-sysfs
	$(AM_V_GEN)rm -rf $@ && $(top_srcdir)/src/emu/make-sysfs $@

install-data-local:
	$(top_srcdir)/src/emu/make-sysfs '$(DESTDIR)$(pkglibdir)/sysfs'

.PHONY: uninstall-sysfs
uninstall-sysfs:
	rm -rf '$(DESTDIR)$(pkglibdir)/sysfs'
