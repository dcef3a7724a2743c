# It has its own copy of the unwinder, whose locks the program therefore never holds while it allocates.
task_PROGRAMS += libnimc-heap.so
libnimc_heap_so_SOURCES = plugin/heap/intercept.c plugin/heap/log.c plugin/heap/log.h
libnimc_heap_so_LDADD = -ldl
libnimc_heap_so_LDFLAGS = $(AM_LDFLAGS) -shared -static-libgcc -Wl,-z,defs \
	-Wl,--version-script=$(srcdir)/plugin/heap/exports.map
EXTRA_libnimc_heap_so_DEPENDENCIES = plugin/heap/exports.map
EXTRA_DIST += plugin/heap/exports.map
