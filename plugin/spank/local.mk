# A shared object, built as a program so that the tree needs no libtool. Slurm's symbols come from the process that
# loads it, and are bound lazily so that nimc doctor can load it too.
spank_PROGRAMS = nimc.so
nimc_so_SOURCES = \
	plugin/spank/epilog.c \
	plugin/spank/options.c \
	plugin/spank/plugin.c \
	plugin/spank/plugin.h \
	plugin/spank/remote.c
nimc_so_LDADD = libnimc.a
nimc_so_LDFLAGS = $(AM_LDFLAGS) -shared -Wl,-z,lazy -Wl,--version-script=$(srcdir)/plugin/spank/exports.map
EXTRA_nimc_so_DEPENDENCIES = plugin/spank/exports.map
EXTRA_DIST += plugin/spank/exports.map
