AC_INIT([tenon], [0.1.0])
AC_CONFIG_SRCDIR([lib/ir/node.h])
AC_CONFIG_AUX_DIR([build-aux/autotools])
AC_CONFIG_MACRO_DIRS([build-aux/autotools])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
# A static libtenon could not hide the compiler's internal names.
LT_INIT([disable-static])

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
