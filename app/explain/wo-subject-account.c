#include "explain/wo-subject-account.h"

#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"

#include <glib/gi18n.h>

/* Takes the value, which may be NULL. */
static void add_point(GPtrArray *points, const char *label, char *value)
{
  if (value != NULL)
    wo_sentences_add(points, "%s: %s", label, value);
  g_free(value);
}

static void add_source(GPtrArray *points, const WoSymbols *symbols, const char *file, gint64 line)
{
  if (file == NULL)
    return;
  g_autofree char *name = wo_text_printable(wo_text_basename(file));
  g_autofree char *place = wo_text_name_line(name, line, NULL);
  add_point(points, place, wo_describe_source_line(symbols, file, line));
}

static char *describe_phase(const WoSubject *subject)
{
  if (subject->phase == WO_PHASE_OTHER || subject->phase == WO_PHASE_UNKNOWN)
    return NULL;
  g_autofree char *node = wo_describe_fact(subject, WO_BY_AUTOGRAD_NODE);
  return g_strjoin(", ", wo_phase_label(subject->phase), node, NULL);
}

GPtrArray *wo_subject_points(const WoSubject *subject)
{
  const WoSites *sites = subject->facts->sites;
  const WoSite *site = wo_sites_get(sites, subject->site);
  GPtrArray *points = wo_sentences_new();
  if (!sites->device->has_facts)
    return points;
  add_point(points, _("Tensor"), wo_describe_tensor(subject));
  add_point(points, _("Role"), wo_describe_fact(subject, WO_BY_ROLE));
  add_point(points, _("Module"), wo_describe_module(subject));
  add_point(points, _("Operator"), wo_describe_fact(subject, WO_BY_OPERATOR));
  add_point(points, _("Phase"), describe_phase(subject));
  add_source(points, sites->device->symbols, site->library.file, site->library.line);
  add_source(points, sites->device->symbols, site->file, site->line);
  return points;
}

/* NULL unless all have the same. */
static char *describe_common(const WoFacts *facts, const WoIndexVector *allocations,
                             WoAttributeId attribute)
{
  g_auto(WoAttributeKeys) keys;
  wo_attribute_keys_init(&keys, facts, attribute);
  guint32 key = wo_attribute_key_of(&keys, allocations->data[0]);
  for (gsize i = 1; i < allocations->len; i++) {
    if (wo_attribute_key_of(&keys, allocations->data[i]) != key)
      return NULL;
  }
  return key != 0 ? wo_describe_key(facts, attribute, key) : NULL;
}

char *wo_subject_describe_each(const WoFacts *facts, const WoIndexVector *allocations)
{
  if (allocations->len == 0)
    return NULL;
  g_autofree char *shape = describe_common(facts, allocations, WO_BY_SHAPE);
  g_autofree char *dtype = describe_common(facts, allocations, WO_BY_DTYPE);
  g_autofree char *module = describe_common(facts, allocations, WO_BY_MODULE_PATTERN);
  g_autofree char *tensor = shape != NULL ? g_strjoin(" ", shape, dtype, NULL) : NULL;
  if (tensor != NULL && module != NULL)
    return g_strdup_printf(_("Its tensors are %s, and are made in %s."), tensor, module);
  if (tensor != NULL)
    return g_strdup_printf(_("Its tensors are %s."), tensor);
  return module != NULL ? g_strdup_printf(_("Its tensors are made in %s."), module) : NULL;
}
