check_PROGRAMS += tests/unit/breaker_test
tests_unit_breaker_test_LDADD = $(TEST_LIBS)

WORLD_FILES = tests/unit/world.c tests/unit/world.h

check_PROGRAMS += tests/unit/plan_property_test
tests_unit_plan_property_test_SOURCES = tests/unit/plan_property_test.c $(WORLD_FILES)
tests_unit_plan_property_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)

check_PROGRAMS += tests/unit/lease_test
tests_unit_lease_test_SOURCES = tests/unit/lease_test.c $(WORLD_FILES) $(NIC_TEST_FILES)
tests_unit_lease_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)
tests_unit_lease_test_LDFLAGS = $(AM_LDFLAGS) \
	-Wl,--wrap=fchmod,--wrap=rename,--wrap=unlink,--wrap=nimc_file_set,--wrap=nimc_process_start_ticks

check_PROGRAMS += tests/unit/helper_test
tests_unit_helper_test_LDADD = $(TEST_LIBS)
