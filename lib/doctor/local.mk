libnimc_a_SOURCES += \
	lib/doctor/assembly.c lib/doctor/assembly.h \
	lib/doctor/cluster.c lib/doctor/cluster.h \
	lib/doctor/findings.c lib/doctor/findings.h \
	lib/doctor/hardware.c lib/doctor/hardware.h \
	lib/doctor/standing.c lib/doctor/standing.h \
	lib/doctor/install.c lib/doctor/install.h \
	lib/doctor/plugstack.c lib/doctor/plugstack.h
