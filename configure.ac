AC_INIT([tenon], [0.1.0])
AC_CONFIG_SRCDIR([lib/ir/node.h])
AC_CONFIG_AUX_DIR([build-aux/autotools])
AC_CONFIG_MACRO_DIRS([build-aux/autotools])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT
AM_CONDITIONAL([SHARED_LIBRARIES], [test "$enable_shared" = yes])

# A static library hides its internal names by being one object. The first extra flag makes gcc finish link-time
# optimisation in that object, and the second keeps clang from putting a sanitizer's runtime in it.
AC_CHECK_TOOLS([OBJCOPY], [objcopy llvm-objcopy], [false])
PARTIAL_LINK_FLAGS=
AS_IF([test "$enable_static" = yes], [
    AC_MSG_CHECKING([how to hide the internal names of a static library])
    echo 'int inner(void) { return 0; } int outer(void) { return inner(); }' >conftest-library.c
    echo 'int outer(void); int inner(void) { return 1; } int main(void) { return outer(); }' >conftest.c
    for extra in -flinker-output=nolto-rel -fno-sanitize=all ''; do
        if ($CC $CFLAGS -c conftest-library.c &&
            PARTIAL_LINK="$CC $CFLAGS -r -nostdlib $extra" NM=$NM OBJCOPY=$OBJCOPY \
                $SHELL "$srcdir/build-aux/public-object.sh" conftest-public.o '^outer' conftest-library.o &&
            $CC $CFLAGS $LDFLAGS conftest.c conftest-public.o -o conftest$EXEEXT) >&AS_MESSAGE_LOG_FD 2>&1; then
            PARTIAL_LINK_FLAGS="-r -nostdlib $extra"
            break
        fi
    done
    rm -rf conftest*
    AC_MSG_RESULT([${PARTIAL_LINK_FLAGS:-no way}])
    AS_IF([test -z "$PARTIAL_LINK_FLAGS"], [AC_MSG_WARN(
        [no static libraries will be built: hiding their internal names needs "$CC -r", and objcopy from binutils])])
])
AC_SUBST([PARTIAL_LINK_FLAGS])
AM_CONDITIONAL([STATIC_LIBRARIES], [test -n "$PARTIAL_LINK_FLAGS"])

AC_SEARCH_LIBS([exp], [m])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash.h is missing; on Debian it is in uthash-dev])])

AC_SEARCH_LIBS([dlopen], [dl])

# Only the runtime needs threads.
common_libs=$LIBS LIBS=
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SUBST([RUNTIME_LIBS], [$LIBS])
LIBS=$common_libs

# With OpenCL, tenon can ask which devices there are. It generates their code either way.
AC_ARG_WITH([opencl], [AS_HELP_STRING([--without-opencl], [do not link with OpenCL, even if it is installed])])
OPENCL_LIBS=
AS_IF([test "$with_opencl" != no],
      [AC_CHECK_HEADER([CL/cl.h], [AC_CHECK_LIB([OpenCL], [clGetPlatformIDs], [OPENCL_LIBS=-lOpenCL])], [],
                       [#define CL_TARGET_OPENCL_VERSION 120])])
AS_IF([test -n "$OPENCL_LIBS"], [AC_DEFINE([HAVE_OPENCL], [1], [Define to link with OpenCL.])],
      [test "$with_opencl" = yes], [AC_MSG_ERROR([OpenCL is missing; on Debian it is in ocl-icd-opencl-dev])])
AC_SUBST([OPENCL_LIBS])

# Only the tests need Check, so it is looked up without making pkg-config's macros a build requirement.
AC_MSG_CHECKING([for Check])
if CHECK_LIBS=$(pkg-config --libs check 2>/dev/null); then
    CHECK_CFLAGS=$(pkg-config --cflags check)
    have_check=yes
else
    have_check=no
fi
AC_MSG_RESULT([$have_check])
AC_SUBST([CHECK_CFLAGS])
AC_SUBST([CHECK_LIBS])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
