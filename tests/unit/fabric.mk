check_PROGRAMS += tests/unit/ports_test
tests_unit_ports_test_SOURCES = tests/unit/ports_test.c $(NIC_TEST_FILES)
tests_unit_ports_test_LDADD = $(TEST_LIBS) $(NODE_LIBS)

check_PROGRAMS += tests/unit/push_test
tests_unit_push_test_LDADD = $(TEST_LIBS)
