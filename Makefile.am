ACLOCAL_AMFLAGS = -I build-aux/autotools

# Contraction is off so that folded weights have the same bits whichever compiler built tenon.
AM_CFLAGS = -std=c11 -ffp-contract=off -Wall -Wextra -pedantic -Wshadow -Wconversion -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wno-missing-field-initializers
AM_CPPFLAGS = -D_XOPEN_SOURCE=700 -I$(srcdir) -I$(srcdir)/lib -I$(srcdir)/lib/include

bin_PROGRAMS =
check_PROGRAMS =
TESTS =
CLEANFILES =
EXTRA_DIST = README.md docs examples build-aux/install-packages.sh .clang-format .clang-tidy ruff.toml
EXTRA_DIST += .ci/run .gitignore

# The whole compiler with its internal names visible, for the command and the tests.
noinst_LTLIBRARIES = libcompiler.la
libcompiler_la_SOURCES =
libcompiler_la_LIBADD = $(OPENCL_LIBS)

include lib/sources.am
include runtime_c/sources.am
include codegen_c/sources.am
include tests/sources.am
include tests/fuzz/sources.am
include tests/runtime/sources.am
include tests/packed/sources.am
include tests/install/sources.am
include tests/library/sources.am
include build-aux/install.am

# In a clone, ./configure is a script that makes the real one; it must never be overwritten by autoconf.
AUTOCONF = if test -f build-aux/configure; then autoconf -o build-aux/configure && touch configure; else autoconf; fi

# Some folders are distributed whole, so take out what building and testing leave in them.
dist-hook:
	if test -f $(srcdir)/build-aux/configure; then \
	    rm -f $(distdir)/configure && cp -p $(srcdir)/build-aux/configure $(distdir)/configure; \
	fi
	chmod -R u+w $(distdir)
	cd $(distdir) && rm -rf examples/firmware/build $(check_PROGRAMS)
	find $(distdir) \( -name '*.log' -o -name '*.trs' -o -name '*.o' -o -name .deps -o -name .dirstamp -o -name .libs \
	    -o -name __pycache__ -o -name .ruff_cache \) -prune -exec rm -rf {} +

distcheck-hook:
	$(srcdir)/tests/install/complete.sh $(distdir)
