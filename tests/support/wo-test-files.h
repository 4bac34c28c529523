/* Snapshot files for tests: the fixtures, and other people's files from outside the repository. */
#pragma once

#include "model/wo-snapshot.h"

/* `name` is a file in tests/fixtures, such as "oom_leak.pickle". */
char *wo_test_fixture_path(const char *name);
/* These abort the test if the file does not load. */
WoSnapshot *wo_test_load_fixture(const char *name);
WoSnapshot *wo_test_load_path(const char *path);

/* The paths of the pickles, sorted. */
GStrv wo_test_list_fixtures(void);
/* The same for $WHYOOM_SHARED/snapshots/public. Empty where that is absent. */
GStrv wo_test_list_public(void);

/* Adds the test PREFIX/NAME for each fixture. Its data is the file's path. */
void wo_test_add_for_fixtures(const char *prefix, GTestDataFunc test);
/* The same, and PREFIX/public/NAME for each public file, or one skipped test if there is none. */
void wo_test_add_for_all_files(const char *prefix, GTestDataFunc test);
