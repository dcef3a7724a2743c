libnimc_a_SOURCES += \
	lib/compare/contest.c lib/compare/contest.h \
	lib/compare/launcher.c lib/compare/launcher.h \
	lib/compare/print.c lib/compare/print.h \
	lib/compare/run.c lib/compare/run.h
