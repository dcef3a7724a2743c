libnimc_a_SOURCES += \
	lib/monitor/lookup.c lib/monitor/lookup.h \
	lib/monitor/push.c lib/monitor/push.h \
	lib/monitor/series.c lib/monitor/series.h \
	lib/monitor/survey.c lib/monitor/survey.h
