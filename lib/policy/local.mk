libnimc_a_SOURCES += \
	lib/policy/alternation.c lib/policy/alternation.h \
	lib/policy/balance.c lib/policy/balance.h \
	lib/policy/budget.c lib/policy/budget.h \
	lib/policy/core.c lib/policy/core.h \
	lib/policy/decide.c lib/policy/decide.h \
	lib/policy/deferring.c lib/policy/deferring.h \
	lib/policy/explain.c lib/policy/explain.h \
	lib/policy/facts.h \
	lib/policy/hysteresis.c lib/policy/hysteresis.h \
	lib/policy/imbalance.c lib/policy/imbalance.h \
	lib/policy/layout.c lib/policy/layout.h \
	lib/policy/memory.c lib/policy/memory.h \
	lib/policy/occupancy.c lib/policy/occupancy.h \
	lib/policy/diagram.c lib/policy/diagram.h \
	lib/policy/policy.c lib/policy/policy.h \
	lib/policy/reservation.c lib/policy/reservation.h \
	lib/policy/reserving.c lib/policy/reserving.h \
	lib/policy/share.c lib/policy/share.h \
	lib/policy/spread.c lib/policy/spread.h \
	lib/policy/spread_check.c lib/policy/spread_check.h \
	lib/policy/spread_cpus.c lib/policy/spread_cpus.h \
	lib/policy/spread_window.c lib/policy/spread_window.h \
	lib/policy/spreading.c lib/policy/spreading.h \
	lib/policy/state.c lib/policy/state.h \
	lib/policy/throttle.c lib/policy/throttle.h \
	lib/policy/trial.c lib/policy/trial.h
