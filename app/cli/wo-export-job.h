/* A command that reads snapshots and writes one file. It shows progress on a terminal, and stops
 * cleanly when interrupted. These functions print their own errors. */
#pragma once

#include "cli/wo-command.h"
#include "cli/wo-progress-line.h"
#include "export/wo-export.h"

typedef struct {
  const char *output;
  WoOutputOptions options;
  WoProgressLine progress;
} WoExportJob;

/* Fails if the output cannot be written, before any time is spent on loading. Borrows both
 * arguments; `inputs` is NULL-terminated. */
gboolean wo_export_job_begin(WoExportJob *self, GStrv inputs, const char *output);
WoSnapshot *wo_export_job_load(WoExportJob *self, const char *path);
WoRanks *wo_export_job_scan(WoExportJob *self, const char *folder, const WoFrameRules *rules);
/* Returns the exit code. */
int wo_export_job_write(WoExportJob *self, const WoImage *image, WoExportOptions options);

/* What to call the input in a title. */
const char *wo_export_source_name(const char *path);
