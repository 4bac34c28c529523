/* A list of this user's jobs that keeps itself up to date while it is on the screen. */
#pragma once

#include "jobs/wo-jobs.h"

#include <adwaita.h>

#define WO_TYPE_JOB_BOX (wo_job_box_get_type())
G_DECLARE_FINAL_TYPE(WoJobBox, wo_job_box, WO, JOB_BOX, AdwBin)

/* Signals:
 *   "updated", after each look at the jobs
 *   "chosen" (GPtrArray *jobs), with one WoJob or all ranks of a job */

/* Past so many rows a launch shows without its ranks, and the last jobs give way to a button that
 * opens the whole list. At first there is no limit. */
void wo_job_box_set_max_rows(WoJobBox *self, guint max_rows);
gboolean wo_job_box_is_empty(WoJobBox *self);
/* As wo_jobs_list() gave them. */
const GPtrArray *wo_job_box_get_hidden_folders(WoJobBox *self);
