libnimc_a_SOURCES += \
	lib/step/sense.c lib/step/sense.h \
	lib/step/sense_judge.c lib/step/sense_judge.h \
	lib/step/sense_serve.c lib/step/sense_serve.h \
	lib/step/sense_wire.c lib/step/sense_wire.h
