/* What the reader's tests share. */
#pragma once

#include "read/wo-load.h"

/* The names of the writers in support/pickles.py; NULL-terminated. */
extern const char *const wo_test_writers[];

GBytes *wo_test_read_file(const char *path);
/* A snapshot that write_variants.py has pickled with that writer. */
GBytes *wo_test_read_variant(const char *snapshot, const char *writer);

/* Each read of the stream gives `read_size` bytes, or with 0 as many as fit. */
WoSnapshot *wo_test_load_bytes(GBytes *bytes, gsize read_size, const WoLoadOptions *options,
                               GError **error);

/* All that a reader put into the snapshot, a line for each item. Symbols are spelt out or hashed,
 * since their numbers depend on the order in which they were met. */
char *wo_test_describe(const WoSnapshot *snapshot);
/* Fails with the first line that differs. */
void wo_test_assert_described_as(const WoSnapshot *snapshot, const char *expected);
