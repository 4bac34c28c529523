#include "export/print/wo-job-list.h"

#include "base/wo-json.h"
#include "export/print/wo-columns.h"
#include "jobs/wo-jobs.h"

#include <glib/gi18n.h>

#define MAX_COMMAND_CHARACTERS 100

static char *shorten(const char *command)
{
  g_autofree char *valid = g_utf8_make_valid(command, -1);
  if (g_utf8_strlen(valid, -1) <= MAX_COMMAND_CHARACTERS)
    return g_steal_pointer(&valid);
  g_autofree char *start = g_utf8_substring(valid, 0, MAX_COMMAND_CHARACTERS - 1);
  return g_strconcat(start, "…", NULL);
}

static void add_row(WoColumns *table, const WoJob *job)
{
  g_autofree char *pid = g_strdup_printf("%" G_GINT64_FORMAT, job->pid);
  g_autofree char *rank = g_strdup_printf("%" G_GINT64_FORMAT, job->rank);
  g_autofree char *memory = wo_job_describe_memory(job);
  g_autofree char *command = shorten(job->command);
  gboolean is_recording = job->recording != NULL;
  wo_columns_add_row(table, pid, job->rank >= 0 ? rank : "–", *memory != '\0' ? memory : "–",
                     command, is_recording ? job->recording : _("not recording"), NULL);
}

char *wo_job_list_to_text(const GPtrArray *jobs, const char *host)
{
  GString *text = g_string_new(NULL);
  if (jobs->len == 0 && host != NULL) {
    g_string_printf(text, _("None of your PyTorch jobs is running on %s.\n"), host);
    return g_string_free(text, FALSE);
  }
  if (jobs->len == 0) {
    wo_append_wrapped(text, _("None of your PyTorch jobs is running on this machine."), "", "");
    return g_string_free(text, FALSE);
  }
  g_autoptr(WoColumns) table = wo_columns_new("rrlll");
  wo_columns_add_row(table, "PID", _("Rank"), _("Memory now"), _("Command"), _("Recording"), NULL);
  for (guint i = 0; i < jobs->len; i++)
    add_row(table, jobs->pdata[i]);
  wo_columns_append(table, text, "");
  return g_string_free(text, FALSE);
}

static void add_device(JsonBuilder *builder, const WoJobDevice *device)
{
  gboolean is_cpu = device->index == WO_JOB_CPU;
  json_builder_begin_object(builder);
  wo_json_add_string(builder, "kind", is_cpu ? "cpu" : "gpu");
  wo_json_add_int(builder, "device", is_cpu ? 0 : device->index);
  wo_json_add_int(builder, "requested_bytes", device->requested);
  wo_json_add_int_or_null(builder, "reserved_bytes", is_cpu ? -1 : device->reserved);
  json_builder_end_object(builder);
}

static void add_job(JsonBuilder *builder, const WoJob *job)
{
  json_builder_begin_object(builder);
  wo_json_add_int(builder, "pid", job->pid);
  wo_json_add_string(builder, "recording", job->recording);
  wo_json_add_string(builder, "command", job->command);
  wo_json_add_int_or_null(builder, "rank", job->rank);
  wo_json_begin_array(builder, "devices");
  for (guint i = 0; i < job->devices->len; i++)
    add_device(builder, &g_array_index(job->devices, WoJobDevice, i));
  json_builder_end_array(builder);
  json_builder_end_object(builder);
}

char *wo_job_list_to_json(const GPtrArray *jobs)
{
  g_autoptr(JsonBuilder) builder = wo_json_begin();
  wo_json_begin_array(builder, "jobs");
  for (guint i = 0; i < jobs->len; i++)
    add_job(builder, jobs->pdata[i]);
  json_builder_end_array(builder);
  return wo_json_end(builder);
}
