# NIMC_LIGHTGBM: sets LIGHTGBM_CFLAGS, LIGHTGBM_LIBS, LIGHTGBM_DIR and the conditional PRIVATE_LIGHTGBM.
AC_DEFUN([NIMC_LIGHTGBM], [
AC_ARG_WITH([lightgbm], [AS_HELP_STRING([--with-lightgbm=DIR],
    [take LightGBM from DIR/include and DIR/lib, and install a private copy of it @<:@use the system's@:>@])])
AS_CASE([$with_lightgbm], [""|yes], [], [
    LIGHTGBM_DIR=`cd "$with_lightgbm" 2>/dev/null && pwd` || AC_MSG_ERROR([--with-lightgbm: $with_lightgbm is no directory])
    LIGHTGBM_CFLAGS="-isystem $LIGHTGBM_DIR/include"
    LIGHTGBM_LIBS="-L$LIGHTGBM_DIR/lib"])
LIGHTGBM_LIBS="$LIGHTGBM_LIBS -l_lightgbm"

nimc_saved_CPPFLAGS=$CPPFLAGS nimc_saved_LIBS=$LIBS
CPPFLAGS="$CPPFLAGS $LIGHTGBM_CFLAGS" LIBS="$LIGHTGBM_LIBS $LIBS"
nimc_have_lightgbm=no
AC_CHECK_HEADER([LightGBM/c_api.h], [AC_CHECK_FUNC([LGBM_BoosterLoadModelFromString], [nimc_have_lightgbm=yes])])
AS_IF([test $nimc_have_lightgbm = no], [NIMC_MISSING([LightGBM with a c_api.h that compiles as C (4.7 does)],
    [Debian has no package; run "packaging/quickstart build" once, then give --with-lightgbm=build/lightgbm])])
CPPFLAGS=$nimc_saved_CPPFLAGS LIBS=$nimc_saved_LIBS

AM_CONDITIONAL([PRIVATE_LIGHTGBM], [test -n "$LIGHTGBM_DIR"])
AC_SUBST([LIGHTGBM_CFLAGS])
AC_SUBST([LIGHTGBM_LIBS])
AC_SUBST([LIGHTGBM_DIR])
])
