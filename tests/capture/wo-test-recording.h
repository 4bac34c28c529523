/* Recordings in a folder of the test's own. */
#pragma once

#include "capture/wo-test-trace.h"
#include "whyoom.h"

/* Call in place of g_test_init(). */
void wo_test_capture_init(int *argc, char ***argv);
/* The first of these two calls in a test also gives it a new XDG_RUNTIME_DIR. All is removed after
 * the test. The folder for recordings is not there until something makes it. */
const char *wo_test_folder(void);
const char *wo_test_spool_folder(void);
/* Of the latest recording. */
char *wo_test_recording_path(void);

/* Through the recorder, which sets the times and numbers the steps. */
void wo_test_record(const WcEntry *entry);
/* Allocates and frees so many blocks, one after the other. */
void wo_test_churn(gsize count);

WcHeader wo_test_read_header(const char *path);
gboolean wo_test_has_warning(const WoSnapshot *snapshot, const char *code);
