libnimc_a_SOURCES += \
	lib/step/allocation.c lib/step/allocation.h \
	lib/step/breaker.c lib/step/breaker.h \
	lib/step/budget.c lib/step/budget.h lib/step/restraint.h \
	lib/step/client.c lib/step/client.h \
	lib/step/enact.c lib/step/enact.h \
	lib/step/gauge.c lib/step/gauge.h \
	lib/step/life.c lib/step/life.h \
	lib/step/look.c lib/step/look.h \
	lib/step/port_tally.c lib/step/port_tally.h \
	lib/step/place.c lib/step/place.h \
	lib/step/preload.c lib/step/preload.h lib/step/gossip.h \
	lib/step/react.c lib/step/react.h \
	lib/step/remember.c lib/step/remember.h \
	lib/step/request.c lib/step/request.h \
	lib/step/restrain.c lib/step/restrain.h \
	lib/step/sampler.c lib/step/sampler.h \
	lib/step/serve.c lib/step/serve.h \
	lib/step/storage.c lib/step/storage.h \
	lib/step/tally.c lib/step/tally.h \
	lib/step/upkeep.c lib/step/upkeep.h \
	lib/step/verdict.c lib/step/verdict.h \
	lib/step/watch.c lib/step/watch.h
