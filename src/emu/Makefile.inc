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
	src/emu/hns/hns.c \
	src/emu/hns/hns.h \
	src/emu/hns/poll.c \
	src/emu/hns/queues.c \
	src/emu/interpose.c \
	src/emu/mlx4/mlx4.c \
	src/emu/mlx4/mlx4.h \
	src/emu/mlx4/flow.c \
	src/emu/mlx4/host.c \
	src/emu/mlx4/poll.c \
	src/emu/mlx4/queues.c \
	src/emu/mlx4/rss.c \
	src/emu/mlx5/mlx5.c \
	src/emu/mlx5/mlx5.h \
	src/emu/mlx5/devx.c \
	src/emu/mlx5/audit.c \
	src/emu/mlx5/cqes.c \
	src/emu/mlx5/devx_caps.c \
	src/emu/mlx5/devx_qp.c \
	src/emu/mlx5/devx_queues.c \
	src/emu/mlx5/firmware.h \
	src/emu/mlx5/mailbox.h \
	src/emu/mlx5/poll.c \
	src/emu/mlx5/queues.c \
	src/emu/mlx5/subscription.c \
	src/emu/mlx5/uar.c \
	src/emu/mlx5/verbs.c \
	src/emu/object.c \
	src/emu/object.h \
	src/emu/pin.c \
	src/emu/providers.c \
	src/emu/qp.c \
	src/emu/record.c \
	src/emu/report.c \
	src/emu/settings.c \
	src/emu/settings.h \
	src/emu/srq.c \
	src/emu/sysfs.c \
	src/emu/thread.c \
	src/emu/unmodelled.c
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
