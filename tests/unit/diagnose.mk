DIAGNOSE_TEST_LIBS = $(TEST_LIBS) $(HWLOC_LIBS) $(NUMA_LIBS) $(DW_LIBS) $(ZLIB_LIBS) -ldl

check_PROGRAMS += tests/unit/diagnose_test
tests_unit_diagnose_test_LDADD = $(DIAGNOSE_TEST_LIBS)

check_PROGRAMS += tests/unit/samples_test
tests_unit_samples_test_LDADD = $(DIAGNOSE_TEST_LIBS)
