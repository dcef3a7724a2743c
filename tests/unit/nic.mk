NIC_TEST_FILES = tests/unit/tree.c tests/unit/tree.h

check_PROGRAMS += tests/unit/devices_test
tests_unit_devices_test_SOURCES = tests/unit/devices_test.c $(NIC_TEST_FILES)
tests_unit_devices_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)

check_PROGRAMS += tests/unit/captures_test
tests_unit_captures_test_SOURCES = tests/unit/captures_test.c $(NIC_TEST_FILES)
tests_unit_captures_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)

check_PROGRAMS += tests/unit/affinity_check_test
tests_unit_affinity_check_test_SOURCES = tests/unit/affinity_check_test.c $(NIC_TEST_FILES)
tests_unit_affinity_check_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)

check_PROGRAMS += tests/unit/adapters_test
tests_unit_adapters_test_SOURCES = tests/unit/adapters_test.c $(NIC_TEST_FILES)
tests_unit_adapters_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)
