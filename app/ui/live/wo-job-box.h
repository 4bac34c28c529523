/* A list of this user's jobs that keeps itself up to date while it is on the screen. */
#pragma once

#include "jobs/remote/wo-connection.h"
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
/* Lists the jobs of that machine from now on, or with NULL of this one. */
void wo_job_box_set_host(WoJobBox *self, const char *host);
/* NULL for this machine. */
WoConnection *wo_job_box_get_connection(WoJobBox *self);
/* Why the host could not be asked, or NULL. It is then left alone until it is set again. */
const GError *wo_job_box_get_error(WoJobBox *self);
gboolean wo_job_box_is_empty(WoJobBox *self);
/* As wo_jobs_list() gave them. */
const GPtrArray *wo_job_box_get_hidden_folders(WoJobBox *self);
