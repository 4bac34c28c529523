/* What a list of jobs says about each, and which of them belong together. */
#include "base/wo-text.h"
#include "jobs/wo-jobs.h"

#include <string.h>

char *wo_job_describe_command(const WoJob *self)
{
  const char *start = self->command + strcspn(self->command, " ");
  while (start > self->command && start[-1] != '/')
    start--;
  return wo_text_printable(start);
}

char *wo_job_describe_memory(const WoJob *self)
{
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < self->devices->len; i++) {
    const WoJobDevice *device = &g_array_index(self->devices, WoJobDevice, i);
    if (i > 0)
      g_string_append(text, ", ");
    if (device->index == WO_JOB_CPU)
      g_string_append(text, "CPU");
    else
      g_string_append_printf(text, "GPU %d", device->index);
    g_string_append_printf(text, ": %s", wo_format_bytes(device->requested).text);
  }
  return g_string_free(text, FALSE);
}

static gboolean is_listed(const GPtrArray *jobs, gint64 pid)
{
  for (guint i = 0; i < jobs->len; i++) {
    if (((WoJob *)jobs->pdata[i])->pid == pid)
      return TRUE;
  }
  return FALSE;
}

/* Two jobs from one shell share a parent too, but both are rank 0. torch.multiprocessing sets no
 * rank, but is a PyTorch process itself. */
static gboolean is_next_rank(const GPtrArray *jobs, const WoJob *job, const WoJob *next)
{
  if (job->parent != next->parent || (job->recording == NULL) != (next->recording == NULL))
    return FALSE;
  if (job->parent == 0 && !g_str_equal(job->command, next->command))
    return FALSE;
  return (job->rank >= 0 && next->rank > job->rank) || is_listed(jobs, job->parent);
}

guint wo_jobs_count_ranks(const GPtrArray *jobs, guint first)
{
  guint end = first + 1;
  while (end < jobs->len && is_next_rank(jobs, jobs->pdata[end - 1], jobs->pdata[end]))
    end++;
  return end - first;
}

gboolean wo_jobs_is_launcher(const GPtrArray *jobs, guint index)
{
  const WoJob *job = jobs->pdata[index];
  for (guint i = 0; i < jobs->len && job->recording == NULL; i++) {
    const WoJob *child = jobs->pdata[i];
    if (child->parent == job->pid && (child->recording != NULL || child->rank > job->rank))
      return TRUE;
  }
  return FALSE;
}
