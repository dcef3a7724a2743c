# NIMC_SLURM: sets SLURM_CFLAGS, SLURM_LIBS, spankdir and slurmconfdir.
AC_DEFUN([NIMC_SLURM], [
AC_ARG_WITH([slurm], [AS_HELP_STRING([--with-slurm=DIR], [Slurm's prefix, if it is not the system's])])
AS_CASE([$with_slurm], [""|yes], [], [
    nimc_slurm_libdir=$with_slurm/lib
    AS_IF([test -e "$with_slurm/lib64/libslurm.so"], [nimc_slurm_libdir=$with_slurm/lib64])
    SLURM_CFLAGS="-I$with_slurm/include"
    SLURM_LIBS="-L$nimc_slurm_libdir -Wl,-rpath,$nimc_slurm_libdir"])
SLURM_LIBS="$SLURM_LIBS -lslurm"

nimc_saved_CPPFLAGS=$CPPFLAGS nimc_saved_LIBS=$LIBS
CPPFLAGS="$CPPFLAGS $SLURM_CFLAGS" LIBS="$SLURM_LIBS $LIBS"
nimc_have_slurm=no
AC_CHECK_HEADER([slurm/spank.h], [AC_CHECK_FUNC([slurm_init], [nimc_have_slurm=yes])])
AS_IF([test $nimc_have_slurm = yes], [
    # libslurm exports this call and no installed header declares it.
    AC_CHECK_FUNC([slurm_forward_data], [],
        [NIMC_MISSING([slurm_forward_data], [this libslurm does not export it, and nimc gathers its records with it])])],
    [NIMC_MISSING([Slurm], [install libslurm-dev (RPM: slurm-devel), or give --with-slurm=DIR])])
CPPFLAGS=$nimc_saved_CPPFLAGS LIBS=$nimc_saved_LIBS

AC_ARG_WITH([spankdir], [AS_HELP_STRING([--with-spankdir=DIR], [where nimc.so goes @<:@LIBDIR/slurm@:>@])],
    [spankdir=$withval], [spankdir='${libdir}/slurm'])
AC_ARG_WITH([slurmconfdir], [AS_HELP_STRING([--with-slurmconfdir=DIR], [where slurm.conf lies @<:@/etc/slurm@:>@])],
    [slurmconfdir=$withval], [slurmconfdir=/etc/slurm])

AC_SUBST([SLURM_CFLAGS])
AC_SUBST([SLURM_LIBS])
AC_SUBST([with_slurm])
AC_SUBST([spankdir])
AC_SUBST([slurmconfdir])
])
