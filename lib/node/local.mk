libnimc_a_SOURCES += \
	lib/node/affinity.c lib/node/affinity.h \
	lib/node/cgroup.c lib/node/cgroup.h \
	lib/node/cmdline.c lib/node/cmdline.h \
	lib/node/cputime.c lib/node/cputime.h \
	lib/node/devices.c lib/node/devices.h \
	lib/node/distance.c lib/node/distance.h \
	lib/node/drivers.c lib/node/drivers.h \
	lib/node/filesystems.c lib/node/filesystems.h \
	lib/node/identity.c lib/node/identity.h \
	lib/node/interrupts.c lib/node/interrupts.h \
	lib/node/kthreads.c lib/node/kthreads.h \
	lib/node/ports.c lib/node/ports.h \
	lib/node/steering.c lib/node/steering.h \
	lib/node/threads.c lib/node/threads.h \
	lib/node/topology.c lib/node/topology.h \
	lib/node/traffic.c lib/node/traffic.h \
	lib/node/work.c lib/node/work.h
