#include "base/wo-size.h"
#include "cli/wo-command.h"
#include "cli/wo-interrupt.h"
#include "export/print/wo-fit-report.h"

#include <glib/gi18n.h>
#include <stdio.h>

/* The second step is the first with the optimizer's state, and the cache settles after that. */
#define DEFAULT_STEPS 4
#define DEFAULT_TIMEOUT_SECONDS 600

static void say_start(guint number, gint64 value)
{
  if (number == 1)
    wo_command_say(_("the job really runs, a few times, and writes whatever it usually does"));
  wo_command_say(_("run %u: trying %ld"), number, (long)value);
}

static void say_end(guint number, const WoProbe *probe)
{
  g_autofree char *result = wo_fit_describe_probe(probe);
  wo_command_say(_("run %u: %ld %s"), number, (long)probe->value, result);
}

static void show_output(const WoProbe *probe)
{
  if (probe->run.output[0] != NULL)
    wo_command_say(_("the job's output at %ld ended with:"), (long)probe->value);
  for (char **line = probe->run.output; *line != NULL; line++) {
    g_autofree char *printable = wo_text_printable(*line);
    fprintf(stderr, "  %s\n", printable);
  }
}

static int report(const WoKnobSearch *search, gboolean as_json)
{
  if (search->outcome == WO_KNOB_FOUND) {
    g_autofree char *text = as_json ? wo_fit_to_json(search) : wo_fit_to_text(search);
    return wo_command_print(text);
  }
  if (search->witness->result >= WO_PROBE_OOM)
    show_output(search->witness);
  g_autofree char *reason = wo_fit_describe_failure(search);
  wo_command_say("%s", reason);
  return WO_EXIT_FAILURE;
}

static int search_and_report(WoKnobRequest *request, gboolean as_json)
{
  g_autofree char *program = g_find_program_in_path(request->command[0]);
  if (program == NULL && strstr(request->command[0], WO_KNOB_PLACEHOLDER) == NULL) {
    wo_command_say(_("%s: there is no such program"), request->command[0]);
    return WO_EXIT_FAILURE;
  }
  request->run.cancellable = wo_interrupt_watch();
  g_autoptr(GError) error = NULL;
  g_autoptr(WoKnobSearch) search = wo_knob_search_run(request, &error);
  wo_interrupt_resume();
  return search != NULL ? report(search, as_json) : wo_command_fail(request->command[0], error);
}

static gboolean has_placeholder(char **command)
{
  while (*command != NULL && strstr(*command, WO_KNOB_PLACEHOLDER) == NULL)
    command++;
  return *command != NULL;
}

static gboolean parse_first(WoKnobRequest *request, const char *text)
{
  g_auto(GStrv) words = g_strsplit(text, ",", -1);
  gint64 *first = request->first;
  return g_strv_length(words) == 2 &&
         g_ascii_string_to_signed(words[0], 10, 1, request->most, &first[0], NULL) &&
         g_ascii_string_to_signed(words[1], 10, 1, request->most, &first[1], NULL) &&
         first[0] < first[1];
}

/* Returns the exit code. */
static int check_numbers(const WoCommand *self, const WoKnobRequest *request)
{
  const struct {
    const char *option;
    gint64 value;
    gint64 most;
  } numbers[] = {
      {"--max", request->most, WO_MAX_KNOB},
      {"--multiple-of", request->multiple, request->most},
      {"--steps", request->run.n_steps, WO_MAX_KNOB},
      {"--timeout", request->run.timeout_seconds, WO_MAX_KNOB},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++) {
    if (numbers[i].value < 1 || numbers[i].value > numbers[i].most)
      return wo_command_usage_error(self, _("%s takes a number from %d to %s"), numbers[i].option,
                                    1, wo_format_count(numbers[i].most).text);
  }
  return WO_EXIT_OK;
}

static int run(const WoCommand *self, char **arguments)
{
  g_autofree char *capacity = NULL;
  g_autofree char *first = NULL;
  gboolean as_json = FALSE;
  WoKnobRequest request = {
      .multiple = 1,
      .most = WO_MAX_KNOB,
      .run = {DEFAULT_STEPS, DEFAULT_TIMEOUT_SECONDS},
      .on_start = say_start,
      .on_end = say_end,
  };
  const GOptionEntry entries[] = {
      {"capacity", 0, 0, G_OPTION_ARG_STRING, &capacity,
       N_("Answer for a card of this size, instead of the one at hand"), "SIZE"},
      {"from", 0, 0, G_OPTION_ARG_STRING, &first,
       N_("The two small values to start with (default: 2,4)"), "A,B"},
      {"max", 0, 0, G_OPTION_ARG_INT64, &request.most, N_("Try no value above N"), "N"},
      {"multiple-of", 0, 0, G_OPTION_ARG_INT64, &request.multiple, N_("Try only multiples of N"),
       "N"},
      {"steps", 0, 0, G_OPTION_ARG_INT64, &request.run.n_steps,
       N_("End each run after N steps (default: 4)"), "N"},
      {"timeout", 0, 0, G_OPTION_ARG_INT64, &request.run.timeout_seconds,
       N_("End each run after this time at the latest (default: 600)"), "SECONDS"},
      {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, N_("Print JSON, with exact byte counts")},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(GStrv) command = wo_command_parse(self, arguments, entries, WO_OPERANDS_COMMAND);
  if (command == NULL || check_numbers(self, &request) != WO_EXIT_OK)
    return WO_EXIT_USAGE;
  if (!has_placeholder(command))
    return wo_command_usage_error(
        self, _("the command needs {} where the value goes, as in --batch-size {}"));
  if (capacity != NULL && (!wo_size_parse(capacity, &request.card) || request.card == 0))
    return wo_command_usage_error(self, _("%s takes a size such as 512MiB or 40GB"), "--capacity");
  if (first != NULL && !parse_first(&request, first))
    return wo_command_usage_error(self, _("--from takes two rising values, such as 64,128"));
  request.command = command;
  return search_and_report(&request, as_json);
}

const WoCommand wo_command_fit = {
    "fit",
    "-- COMMAND…",
    N_("Run a job briefly to find the largest value for {} that fits"),
    run,
};
