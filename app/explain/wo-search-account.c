#include "explain/wo-search-account.h"

#include "base/wo-text.h"

#include <glib/gi18n.h>

char *wo_list_filter_keys(void)
{
  g_autoptr(GPtrArray) keys = g_ptr_array_new_null_terminated(0, NULL, TRUE);
  g_ptr_array_add(keys, "size");
  g_ptr_array_add(keys, "step");
  for (WoAttributeId id = 0; id < WO_N_ATTRIBUTES; id++) {
    if (!g_ptr_array_find_with_equal_func(keys, wo_attributes[id].name, g_str_equal, NULL))
      g_ptr_array_add(keys, (gpointer)wo_attributes[id].name);
  }
  return g_strjoinv(", ", (GStrv)keys->pdata);
}

static char *list_values(const WoTerm *term)
{
  gboolean is_role = g_str_equal(term->key, wo_attributes[WO_BY_ROLE].name);
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < (is_role ? WO_N_ROLES : WO_N_PHASES); i++)
    g_string_append_printf(text, "%s%s", i > 0 ? ", " : "",
                           is_role ? wo_role_name(i) : wo_phase_name(i));
  return g_string_free(text, FALSE);
}

static char *describe_unknown_step(const WoSteps *steps)
{
  if (steps->starts.len == 0)
    return g_strdup(_("no steps were found in this trace"));
  return g_strdup_printf(
      _("the steps go from %s to %s"), wo_format_count(wo_steps_get_number(steps, 0)).text,
      wo_format_count(wo_steps_get_number(steps, (guint32)steps->starts.len - 1)).text);
}

static char *describe_problem(const WoFacts *facts, const WoTerm *term)
{
  g_autofree char *list = NULL;
  switch (term->problem) {
  case WO_TERM_LACKS_VALUE:
    return g_strdup(_("a value is missing"));
  case WO_TERM_LACKS_QUOTE:
    return g_strdup(_("the closing quote is missing"));
  case WO_TERM_BAD_NUMBER:
    return g_strdup(term->kind == WO_TERM_SIZE
                        ? _("write a size as in size>10MiB or size:1MiB-4MiB")
                        : _("write steps as in step:3, step:3-7 or step>3"));
  case WO_TERM_BAD_COMPARISON:
    return g_strdup_printf(_("only size and step can be compared; write %s:VALUE"), term->key);
  case WO_TERM_BACKWARD_RANGE:
    return g_strdup(_("write the smaller number first"));
  case WO_TERM_UNKNOWN_KEY:
    list = wo_list_filter_keys();
    return g_strdup_printf(_("nothing has that text, and “%s” is not a key. The keys are %s"),
                           term->key, list);
  case WO_TERM_UNKNOWN_VALUE:
    list = list_values(term);
    return g_strdup_printf(_("choose from %s"), list);
  case WO_TERM_UNKNOWN_STEP:
    return describe_unknown_step(&facts->steps);
  default:
    return g_strdup_printf(_("this file gives no block’s %s"), term->key);
  }
}

char *wo_describe_bad_term(const WoFacts *facts, const WoTerm *term)
{
  g_autofree char *problem = describe_problem(facts, term);
  g_autofree char *text =
      g_strdup_printf(C_("a term of a search, and its fault", "“%s”: %s"), term->text, problem);
  return wo_text_printable(text);
}

static char *describe_count(const WoMatches *matches, guint32 selected)
{
  WoLabel count = wo_format_count(matches->count);
  guint32 position = wo_matches_position(matches, selected);
  if (position > 0)
    return g_strdup_printf(_("%s of %s"), wo_format_count(position).text, count.text);
  return g_strdup_printf(ngettext("%s match", "%s matches", matches->count), count.text);
}

char *wo_describe_matches(const WoDevice *device, const WoMatches *matches, WoMoment cursor,
                          guint32 selected)
{
  if (matches->count == 0)
    return g_strdup(_("No matches"));
  g_autofree char *count = describe_count(matches, selected);
  gint64 at_peak = wo_series_at(&matches->alive, wo_device_peak_moment(device));
  return g_strdup_printf(_("%s, %s at the cursor, %s at the peak"), count,
                         wo_format_bytes(wo_series_at(&matches->alive, cursor)).text,
                         wo_format_bytes(at_peak).text);
}
