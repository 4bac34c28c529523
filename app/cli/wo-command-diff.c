#include "cli/wo-site-options.h"
#include "export/print/wo-comparison.h"

#include <glib/gi18n.h>

#define DEFAULT_ROWS 20

typedef struct {
  WoSnapshot *snapshot;
  WoFacts facts;
  WoMoment moment;
} Side;

static void clear_side(Side *side)
{
  wo_facts_clear(&side->facts);
  g_clear_pointer(&side->snapshot, wo_snapshot_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, clear_side)

/* Returns FALSE after printing the error. */
static gboolean load_side(Side *side, const char *path, const WoSiteOptions *options,
                          gboolean at_end)
{
  side->snapshot = wo_command_load(path);
  const WoDevice *device =
      side->snapshot != NULL ? wo_site_options_device(options, side->snapshot, path) : NULL;
  if (device == NULL)
    return FALSE;
  WoFrameRules rules = wo_site_options_rules(options);
  wo_facts_init(&side->facts, device, &rules);
  side->moment = at_end ? wo_device_last_moment(device) : wo_device_peak_moment(device);
  return TRUE;
}

static int run(const WoCommand *self, char **arguments)
{
  gboolean as_json = FALSE;
  gboolean all = FALSE;
  gboolean unfolds = FALSE;
  g_autofree char *by = NULL;
  g_autofree char *at = NULL;
  const GOptionEntry entries[] = {
      {"by", 0, 0, G_OPTION_ARG_STRING, &by, N_("What to group by (default: site)"), WO_BY_CHOICES},
      {"unfold", 0, 0, G_OPTION_ARG_NONE, &unfolds,
       N_("Keep numbered modules apart, such as a model's layers")},
      {"at", 0, 0, G_OPTION_ARG_STRING, &at, N_("Where to compare the runs (default: the peak)"),
       "peak|end"},
      {"all", 0, 0, G_OPTION_ARG_NONE, &all, N_("List every site that changed")},
      {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, N_("Print JSON, with exact byte counts")},
      G_OPTION_ENTRY_NULL,
  };
  g_auto(WoSiteOptions) options = {0};
  g_auto(GStrv) operands = wo_site_options_parse(&options, self, arguments, entries, 2);
  WoAttributeId attribute = WO_BY_SITE;
  if (operands == NULL || (by != NULL && !wo_site_options_parse_by(self, by, unfolds, &attribute)))
    return WO_EXIT_USAGE;
  gboolean at_end = g_strcmp0(at, "end") == 0;
  if (at != NULL && !at_end && !g_str_equal(at, "peak"))
    return wo_command_usage_error(self, _("--at takes peak or end"));

  g_auto(Side) a = {0};
  g_auto(Side) b = {0};
  if (!load_side(&a, operands[0], &options, at_end) ||
      !load_side(&b, operands[1], &options, at_end))
    return WO_EXIT_FAILURE;
  g_autoptr(WoDiff) diff = wo_diff_new(&a.facts, a.moment, &b.facts, b.moment, attribute);
  g_autofree char *text = as_json ? wo_comparison_to_json(diff)
                                  : wo_comparison_to_text(diff, all ? G_MAXSIZE : DEFAULT_ROWS);
  return wo_command_print(text);
}

const WoCommand wo_command_diff = {
    "diff",
    "A B",
    N_("Show which source lines grew or shrank from run A to run B"),
    run,
};
