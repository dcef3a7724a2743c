libnimc_a_SOURCES += \
	lib/load/kernel.c lib/load/kernel.h \
	lib/load/obey.c lib/load/obey.h \
	lib/load/rdma.c lib/load/rdma.h lib/load/rdma_port.c lib/load/rdma_private.h lib/load/rdma_stream.c \
	lib/load/rdma_meet.c lib/load/rdma_meet.h \
	lib/load/rdma_sweep.c \
	lib/load/team.c lib/load/team.h \
	lib/load/thread.c lib/load/thread.h \
	lib/load/udp.c lib/load/udp.h \
	lib/load/vectors.c lib/load/vectors.h
