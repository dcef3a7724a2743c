SIMULATION_FILES = tests/unit/simulation.c tests/unit/simulation.h

check_PROGRAMS += tests/unit/policy_test
tests_unit_policy_test_SOURCES = tests/unit/policy_test.c $(SIMULATION_FILES) $(NIC_TEST_FILES)
tests_unit_policy_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)

check_PROGRAMS += tests/unit/policy_property_test
tests_unit_policy_property_test_SOURCES = tests/unit/policy_property_test.c $(SIMULATION_FILES) $(WORLD_FILES) \
	$(NIC_TEST_FILES)
tests_unit_policy_property_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)

check_PROGRAMS += tests/unit/measure_test
tests_unit_measure_test_SOURCES = tests/unit/measure_test.c $(NIC_TEST_FILES)
tests_unit_measure_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)

check_PROGRAMS += tests/unit/spread_test
tests_unit_spread_test_SOURCES = tests/unit/spread_test.c $(SIMULATION_FILES) $(NIC_TEST_FILES)
tests_unit_spread_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)

check_PROGRAMS += tests/unit/spread_check_test
tests_unit_spread_check_test_SOURCES = tests/unit/spread_check_test.c $(SIMULATION_FILES) $(NIC_TEST_FILES)
tests_unit_spread_check_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)

check_PROGRAMS += tests/unit/rotation_test
tests_unit_rotation_test_SOURCES = tests/unit/rotation_test.c $(NIC_TEST_FILES)
tests_unit_rotation_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)

check_PROGRAMS += tests/unit/account_test
tests_unit_account_test_SOURCES = tests/unit/account_test.c $(SIMULATION_FILES)
tests_unit_account_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)

check_PROGRAMS += tests/unit/computing_test
tests_unit_computing_test_SOURCES = tests/unit/computing_test.c
tests_unit_computing_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)
