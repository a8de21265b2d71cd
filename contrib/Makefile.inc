EXTRA_DIST += contrib/build.sh contrib/install-deps contrib/quickstart contrib/run-tests \
	contrib/packages-arm64.txt \
	contrib/packages-build.txt contrib/packages-full.txt contrib/packages-lint.txt \
	contrib/packages-debian13.txt contrib/packages-test.txt contrib/packages-yama.txt \
	contrib/compare-perftest contrib/plot-bench contrib/debian contrib/modulefile.in

examplesdir = $(docdir)/examples
dist_examples_DATA = contrib/examples/ring.c contrib/examples/task_farm.c contrib/examples/ucp_tag.c

modulefiledir = $(datadir)/modulefiles/tagwire
modulefile_DATA = modulefiles/$(VERSION)
CLEANFILES += $(modulefile_DATA)

$(modulefile_DATA): contrib/modulefile.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|[@]bindir@|$(bindir)|' -e 's|[@]VERSION@|$(VERSION)|' \
		-e 's|[@]UCX_VERSION@|$(UCX_VERSION)|' $(srcdir)/contrib/modulefile.in >$@

# The package is built from a copy of what `make dist` ships, for the system's UCX.
.PHONY: deb
deb:
	rm -rf deb && $(MKDIR_P) deb && $(MAKE) distdir distdir=deb/$(distdir)
	cd deb/$(distdir) && cp -R contrib/debian . && \
		printf 'tagwire (%s) unstable; urgency=medium\n\n  * See NEWS.\n\n -- %s  %s\n' $(VERSION) \
			"$$(sed -n 's/^Maintainer: //p' debian/control)" "$$(date -R -r NEWS)" >debian/changelog && \
		MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	rm -rf deb/$(distdir)
