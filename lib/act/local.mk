libnimc_a_SOURCES += \
	lib/act/affinity_check.c lib/act/affinity_check.h \
	lib/act/announcing.c lib/act/announcing.h \
	lib/act/apply.c lib/act/apply.h \
	lib/act/change.c lib/act/change.h \
	lib/act/classifier.c lib/act/classifier.h lib/act/classifier_maps.h \
	lib/act/irqbalance.c lib/act/irqbalance.h \
	lib/act/journal.c lib/act/journal.h \
	lib/act/masks.c lib/act/masks.h \
	lib/act/pacing.c lib/act/pacing.h \
	lib/act/reserve.c lib/act/reserve.h \
	lib/act/target.h \
	lib/act/rotation.c lib/act/rotation.h \
	lib/act/tc.c lib/act/tc.h \
	lib/act/throttle.c lib/act/throttle.h \
	lib/act/watchdog.c lib/act/watchdog.h \
	lib/act/throttling.c lib/act/throttling.h

EXTRA_DIST += lib/act/classifier.bpf.c
MOSTLYCLEANFILES += lib/act/classifier.bpf.o
lib/act/classifier.$(OBJEXT): lib/act/classifier.bpf.o
lib/act/classifier.bpf.o: lib/act/classifier.bpf.c lib/act/classifier_maps.h
	$(AM_V_GEN)$(MKDIR_P) lib/act && $(CLANG) -target bpf -O2 -g -Wall $(WERROR_CFLAGS) -I$(srcdir)/lib $(BPF_CFLAGS) \
		$(BPF_SYSTEM_INCLUDES) -c -o $@ $(srcdir)/lib/act/classifier.bpf.c
