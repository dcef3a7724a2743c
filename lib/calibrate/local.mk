libnimc_a_SOURCES += \
	lib/calibrate/campaign.c lib/calibrate/campaign.h \
	lib/calibrate/child.c lib/calibrate/child.h \
	lib/calibrate/inflow.c lib/calibrate/inflow.h \
	lib/calibrate/mpi.c lib/calibrate/mpi.h \
	lib/calibrate/plot.c lib/calibrate/plot.h \
	lib/calibrate/rdma.c lib/calibrate/rdma.h \
	lib/calibrate/rig.c lib/calibrate/rig.h \
	lib/calibrate/run.c lib/calibrate/run.h \
	lib/calibrate/scenario.c lib/calibrate/scenario.h \
	lib/calibrate/sharing.c lib/calibrate/sharing.h \
	lib/calibrate/summary.c lib/calibrate/summary.h \
	lib/calibrate/veth.c lib/calibrate/veth.h \
	lib/calibrate/workload.c lib/calibrate/workload.h
