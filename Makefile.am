ACLOCAL_AMFLAGS = -I build-aux/autotools

# Contraction is off so that folded weights have the same bits whichever compiler built tenon.
AM_CFLAGS = -std=c11 -ffp-contract=off -Wall -Wextra -pedantic -Wshadow -Wconversion -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wno-missing-field-initializers
AM_CPPFLAGS = -D_XOPEN_SOURCE=700 -I$(srcdir) -I$(srcdir)/lib -I$(srcdir)/lib/include

bin_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
TESTS =
CLEANFILES =
EXTRA_DIST = README.md docs examples build-aux/install-packages.sh .clang-format .clang-tidy ruff.toml
dist_man_MANS = man/tenon.1 man/tenon-rt.3

# The whole compiler with its internal names visible, for the command and the tests.
noinst_LTLIBRARIES = libcompiler.la
libcompiler_la_SOURCES =
libcompiler_la_LIBADD = $(OPENCL_LIBS)

include lib/sources.am
include runtime_c/sources.am
include codegen_c/sources.am
include tests/sources.am
include tests/runtime/sources.am
include tests/packed/sources.am

# In a clone, ./configure is a script that makes the real one; it must never be overwritten by autoconf.
AUTOCONF = autoconf -o build-aux/configure && touch configure

dist-hook:
	if test -f $(srcdir)/build-aux/configure; then \
	    rm -f $(distdir)/configure && cp $(srcdir)/build-aux/configure $(distdir)/configure; \
	fi
