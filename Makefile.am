ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/src $(UCX_CFLAGS) $(HWLOC_CFLAGS)
TW_WARN_CFLAGS = -std=gnu11 -Wall -Wextra -Wmissing-prototypes -Wstrict-prototypes -Wshadow \
	$(WERROR_CFLAGS)
AM_CFLAGS = $(TW_WARN_CFLAGS) -fvisibility=hidden -fno-strict-aliasing $(SANITIZER_CFLAGS)

# A message crosses five layers. Link-time optimisation inlines it through them; the fat
# objects let the tests link without paying for that.
# Packing neighbouring fields into vectors costs more instructions than it saves.
if LTO
LTO_CFLAGS = -flto=auto -ffat-lto-objects -fno-tree-slp-vectorize
endif
AM_LDFLAGS = -fno-lto

# libnic is the software NIC; libcore is the transport below the uct_iface, with libnic inside.
noinst_LTLIBRARIES = libnic.la libcore.la
libnic_la_SOURCES =
libnic_la_CFLAGS = $(AM_CFLAGS) $(LTO_CFLAGS)
libcore_la_SOURCES =
libcore_la_CFLAGS = $(AM_CFLAGS) $(LTO_CFLAGS)
libcore_la_LIBADD = libnic.la $(UCX_LIBS)

bin_PROGRAMS =
pkglib_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
TESTS =
EXTRA_DIST = autogen.sh docs
CLEANFILES =

dist_man_MANS = docs/tagwire.1
dist_doc_DATA = CONTRIBUTING.md LICENSE NEWS README.md
manualdir = $(docdir)/docs
manual_DATA = $(wildcard $(srcdir)/docs/*.md $(srcdir)/docs/*.svg)
internalsdir = $(manualdir)/internals
internals_DATA = $(wildcard $(srcdir)/docs/internals/*.md)
figuresdir = $(manualdir)/figures
figures_DATA = $(wildcard $(srcdir)/docs/figures/*.csv)

TEST_EXTENSIONS = .tap
TAP_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
# Many tests fork; src/cli/helper.h says why they need UCX_VFS_ENABLE=n.
AM_TESTS_ENVIRONMENT = export TW_BUILD='$(abs_builddir)' TW_SOURCE='$(abs_srcdir)' \
	TW_CC='$(CC)' TW_SANITIZER_CFLAGS='$(SANITIZER_CFLAGS)' TW_UCX_CFLAGS='$(UCX_CFLAGS)' \
	TW_UCX_PREFIX='$(UCX_PREFIX)' TW_UCX_VERSION='$(UCX_VERSION)' UCX_VFS_ENABLE=n;

# clang-tidy reads every file with one set of flags. A directory that needs more adds to it.
TIDY_FLAGS = -std=gnu11 -D_GNU_SOURCE -I$(abs_builddir) -I$(abs_srcdir) -I$(abs_srcdir)/src \
	$(UCX_CFLAGS) $(HWLOC_CFLAGS) $(addprefix -isystem ,$(shell mpicc.openmpi --showme:incdirs))

.PHONY: lint check-full check-packages
lint: config.h
	@$(srcdir)/.ci/lint $(TIDY_FLAGS)

check-full:
	$(srcdir)/contrib/run-tests --full

check-packages: all
	$(srcdir)/contrib/install-deps full
	$(srcdir)/test/run-matrix --full --debian . --only ^packages/

# distcheck is about what is shipped: it builds everything, quickly, and runs two short tests.
AM_DISTCHECK_CONFIGURE_FLAGS = --disable-lto CFLAGS=-O0 $(UCX_PREFIX:%=--with-ucx=%)
AM_MAKEFLAGS = $(if $(filter distcheck,$(MAKECMDGOALS)),TESTS='test/stub/stub.tap test/cli/command.tap')

# Nothing links with the plugin, and libtool's archives name the build directory.
install-exec-hook:
	rm -f $(DESTDIR)$(pkglibdir)/*.la

uninstall-local: uninstall-sysfs
	rm -f $(addprefix $(DESTDIR)$(pkglibdir)/,$(notdir $(pkglib_LTLIBRARIES:.la=.so)))

uninstall-hook:
	for dir in '$(pkglibdir)' '$(examplesdir)' '$(internalsdir)' '$(figuresdir)' '$(manualdir)' \
		'$(docdir)' '$(modulefiledir)'; do \
		test ! -d "$(DESTDIR)$$dir" || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$$dir"; \
	done

distclean-local:
	rm -rf deb guest matrix modulefiles ucx

include src/base/Makefile.inc
include src/hw/Makefile.inc
include src/softnic/Makefile.inc
include src/device/Makefile.inc
include tm/Makefile.inc
include src/port/Makefile.inc
include dct/Makefile.inc
include src/mlx5/Makefile.inc
include src/hns/rc/Makefile.inc
include src/hns/Makefile.inc
include rss/Makefile.inc
include src/mlx4/Makefile.inc
include src/proto/Makefile.inc
include src/uct/Makefile.inc
include src/stub/Makefile.inc
include src/front/Makefile.inc
include src/mtl/Makefile.inc
include src/cli/Makefile.inc
include src/cli/check/Makefile.inc
include src/cli/bench/Makefile.inc
include src/emu/Makefile.inc
include test/harness/Makefile.inc
include test/hw/Makefile.inc
include test/softnic/Makefile.inc
include test/tm/Makefile.inc
include test/dct/Makefile.inc
include test/rss/Makefile.inc
include test/mlx5/Makefile.inc
include test/proto/Makefile.inc
include test/uct/Makefile.inc
include test/device/Makefile.inc
include test/hns/Makefile.inc
include test/cli/Makefile.inc
include test/mpi/Makefile.inc
include test/emu/Makefile.inc
include test/mlx4/Makefile.inc
include test/mtl/Makefile.inc
include test/programs/Makefile.inc
include test/differential/Makefile.inc
include test/stub/Makefile.inc
include test/front/Makefile.inc
include test/faults/Makefile.inc
include test/fuzz/Makefile.inc
include test/model/Makefile.inc
include test/soak/Makefile.inc
include test/stock/Makefile.inc
include test/arm64/Makefile.inc
include test/debian13/Makefile.inc
include test/yama/Makefile.inc
include contrib/Makefile.inc
