libnimc_a_SOURCES += \
	lib/diagnose/bytes.h \
	lib/diagnose/channel.c lib/diagnose/channel.h \
	lib/diagnose/channel_fit.c lib/diagnose/channel_fit.h \
	lib/diagnose/channel_tree.c lib/diagnose/channel_tree.h \
	lib/diagnose/diagnosis.c lib/diagnose/diagnosis.h \
	lib/diagnose/document.c lib/diagnose/document.h \
	lib/diagnose/event.h \
	lib/diagnose/exercise.c lib/diagnose/exercise.h \
	lib/diagnose/heap.c lib/diagnose/heap.h \
	lib/diagnose/heap_ring.h \
	lib/diagnose/image.c lib/diagnose/image.h \
	lib/diagnose/live.c lib/diagnose/live.h \
	lib/diagnose/naming.c lib/diagnose/naming.h \
	lib/diagnose/object.c lib/diagnose/object.h \
	lib/diagnose/page.c lib/diagnose/page.h \
	lib/diagnose/pages.c lib/diagnose/pages.h \
	lib/diagnose/perf_feature.c lib/diagnose/perf_feature.h \
	lib/diagnose/perf_file.c lib/diagnose/perf_file.h \
	lib/diagnose/perf_record.c lib/diagnose/perf_record.h \
	lib/diagnose/pmu.c lib/diagnose/pmu.h \
	lib/diagnose/profile.c lib/diagnose/profile.h \
	lib/diagnose/ranges.c lib/diagnose/ranges.h \
	lib/diagnose/sample.c lib/diagnose/sample.h \
	lib/diagnose/sample_file.c lib/diagnose/sample_file.h \
	lib/diagnose/sample_table.c lib/diagnose/sample_table.h \
	lib/diagnose/sampler.c lib/diagnose/sampler.h \
	lib/diagnose/sanitizer.c lib/diagnose/sanitizer.h \
	lib/diagnose/space.c lib/diagnose/space.h \
	lib/diagnose/spe.c lib/diagnose/spe.h \
	lib/diagnose/survey.c lib/diagnose/survey.h \
	lib/diagnose/trace.c lib/diagnose/trace.h \
	lib/diagnose/wording.c lib/diagnose/wording.h
