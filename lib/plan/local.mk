libnimc_a_SOURCES += \
	lib/plan/audit.c lib/plan/audit.h \
	lib/plan/core.c lib/plan/core.h \
	lib/plan/decide.c lib/plan/decide.h \
	lib/plan/explain.c lib/plan/explain.h \
	lib/plan/layout.c lib/plan/layout.h \
	lib/plan/memory.c lib/plan/memory.h \
	lib/plan/picture.c lib/plan/picture.h \
	lib/plan/rails.c lib/plan/rails.h \
	lib/plan/saturation.c lib/plan/saturation.h \
	lib/plan/tide.c lib/plan/tide.h
