# NIMC_MISSING(WHAT, HOW-TO-GET-IT): note a missing dependency and go on, so that one run names them all.
AC_DEFUN([NIMC_MISSING], [nimc_missing="$nimc_missing
  $1: $2"])

# NIMC_NEED(PREFIX, MODULE, DEB, RPM): a required pkg-config module.
AC_DEFUN([NIMC_NEED], [PKG_CHECK_MODULES([$1], [$2], [], [NIMC_MISSING([$2], [install $3 (RPM: $4)])])])

AC_DEFUN([NIMC_REPORT_MISSING], [AS_IF([test -n "$nimc_missing"], [AC_MSG_ERROR([missing dependencies:$nimc_missing])])])
