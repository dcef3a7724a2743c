libnimc_a_SOURCES += \
	lib/report/chart.c lib/report/chart.h \
	lib/report/digest.c lib/report/digest.h \
	lib/report/groups.c lib/report/groups.h \
	lib/report/item.c lib/report/item.h \
	lib/report/lines.c lib/report/lines.h \
	lib/report/network.c lib/report/network.h \
	lib/report/page.c lib/report/page.h \
	lib/report/prose.c lib/report/prose.h \
	lib/report/report.c lib/report/report.h \
	lib/report/rows.c lib/report/rows.h \
	lib/report/sacct.c lib/report/sacct.h \
	lib/report/saved.c lib/report/saved.h \
	lib/report/sharing_plot.c lib/report/sharing_plot.h \
	lib/report/table.c lib/report/table.h \
	lib/report/ternary.c \
	lib/report/trial.c lib/report/trial.h
