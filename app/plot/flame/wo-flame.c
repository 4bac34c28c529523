#include "plot/flame/wo-flame.h"

#include "base/wo-address-table.h"
#include "base/wo-sort.h"
#include "explain/wo-labels.h"
#include "explain/wo-period-account.h"
#include "plot/flame/wo-flame-builder.h"
#include "query/wo-calls.h"

#include <glib/gi18n.h>
#include <string.h>

typedef struct {
  const WoSites *sites;
  WoFlameBuilder *builder;
  guint32 n_captions;
  WoAddressTable frame_captions;
  WoAddressTable site_captions;
  WoAddressTable innermosts; /* parent and stack -> node */
  WoIndexVector calls;
} Grouping;

/* A C++ function without its parameters, which can run to thousands of characters. */
static char *shorten_native_name(const char *name)
{
  const char *end = strchr(name, '(');
  while (end != NULL && g_str_has_prefix(end, "(anonymous"))
    end = strchr(end + 1, '(');
  return end != NULL && end > name ? g_strndup(name, (gsize)(end - name)) : g_strdup(name);
}

static char *label_frame(const WoSites *sites, WoFrameId id)
{
  const WoSymbols *symbols = sites->device->symbols;
  const WoFrame *frame = wo_symbols_frame(symbols, id);
  const char *name = wo_symbols_text(symbols, frame->name);
  const char *file = wo_text_basename(wo_symbols_text(symbols, frame->filename));
  g_autofree char *text = sites->frame_kinds[id] == WO_FRAME_NATIVE
                              ? shorten_native_name(name)
                              : wo_text_name_line(file, MAX(frame->line, 0), name);
  return wo_text_printable(text);
}

static guint32 ensure_frame(Grouping *self, guint32 parent, WoFrameId frame)
{
  guint32 caption = wo_address_table_get(&self->frame_captions, frame);
  if (caption == WO_NONE) {
    g_autofree char *label = label_frame(self->sites, frame);
    WoFlameCaption added = {label, frame, self->sites->frame_kinds[frame], self->n_captions++};
    caption = wo_flame_builder_add_caption(self->builder, added);
    wo_address_table_put(&self->frame_captions, frame, caption);
  }
  return wo_flame_builder_ensure_child(self->builder, parent, caption);
}

static guint32 ensure_site(Grouping *self, WoSiteId site)
{
  guint32 caption = wo_address_table_get(&self->site_captions, site);
  if (caption == WO_NONE) {
    const char *label = wo_site_label(wo_sites_get(self->sites, site));
    WoFlameCaption added = {label, WO_NONE, WO_FRAME_NATIVE, self->n_captions++};
    caption = wo_flame_builder_add_caption(self->builder, added);
    wo_address_table_put(&self->site_captions, site, caption);
  }
  return wo_flame_builder_ensure_child(self->builder, 0, caption);
}

static guint32 ensure_calls(Grouping *self, WoSiteId site_id, WoStackId stack)
{
  const WoSite *site = wo_sites_get(self->sites, site_id);
  guint32 node = wo_calls_begin_with_site(site) ? ensure_site(self, site_id) : 0;
  guint64 key = (guint64)node << 32 | stack;
  guint32 known = wo_address_table_get(&self->innermosts, key);
  if (known != WO_NONE)
    return known;

  wo_calls_list(self->sites, site, stack, TRUE, &self->calls);
  for (gsize i = 0; i < self->calls.len; i++)
    node = ensure_frame(self, node, self->calls.data[i]);
  wo_address_table_put(&self->innermosts, key, node);
  return node;
}

static char *label_root(const WoBlockChoice *blocks)
{
  const char *label = blocks->period.first < blocks->period.last
                          ? wo_measure_meaning(blocks->measure)
                          : _("All live memory");
  return blocks->mask != NULL ? g_strdup_printf(_("%s (filtered)"), label) : g_strdup(label);
}

static WoFlame *build(const WoSites *sites, const WoBlockChoice *blocks, gboolean checks_memory)
{
  g_auto(WoIndexVector) allocations = {0};
  wo_block_choice_list(blocks, sites->device, &allocations);
  g_autofree char *root_label = label_root(blocks);
  Grouping grouping = {sites, wo_flame_builder_new(root_label)};
  for (gsize i = 0; i < allocations.len; i++) {
    if (checks_memory && !wo_flame_builder_has_room(grouping.builder))
      break;
    guint32 index = allocations.data[i];
    WoExtent extent = wo_device_get_allocation(sites->device, index);
    guint32 node = ensure_calls(&grouping, sites->of_allocation[index], extent.stack);
    wo_flame_builder_add_bytes(grouping.builder, node, extent.size, index);
  }
  wo_address_table_clear(&grouping.frame_captions);
  wo_address_table_clear(&grouping.site_captions);
  wo_address_table_clear(&grouping.innermosts);
  wo_vector_clear(&grouping.calls);

  WoFlame *self = wo_flame_builder_finish(grouping.builder);
  self->moment = MIN(blocks->period.last, wo_device_last_moment(sites->device));
  return self;
}

WoFlame *wo_flame_new(const WoSites *sites, const WoBlockChoice *blocks)
{
  return build(sites, blocks, FALSE);
}

WoFlame *wo_flame_try_new(const WoSites *sites, const WoBlockChoice *blocks)
{
  return build(sites, blocks, TRUE);
}

void wo_flame_free(WoFlame *self)
{
  wo_vector_clear(&self->chains);
  wo_vector_clear(&self->chain_starts);
  wo_vector_clear(&self->node_captions);
  wo_vector_clear(&self->captions);
  wo_vector_clear(&self->allocations);
  g_string_chunk_free(self->labels);
  g_free(self);
}

WoFlameNode wo_flame_get_node(const WoFlame *self, guint32 index)
{
  gsize n_chains = wo_count_at_most(self->chain_starts.data, self->chain_starts.len, index);
  const WoFlameChain *chain = &self->chains.data[n_chains - 1];
  guint32 n_above = index - chain->first_node;
  const WoFlameCaption *caption =
      &self->captions.data[self->node_captions.data[chain->first_caption + n_above]];
  return (WoFlameNode){
      .parent = n_above > 0 ? index - 1 : chain->parent,
      .depth = chain->depth + n_above,
      .n_descendants = chain->n_descendants - n_above,
      .offset = chain->offset,
      .bytes = chain->bytes,
      .label = caption->label,
      .frame = caption->frame,
      .kind = caption->kind,
      .first_allocation = chain->first_allocation,
      .n_allocations = chain->n_allocations,
  };
}

void wo_flame_list_allocations(const WoFlame *self, guint32 node, WoIndexVector *allocations)
{
  WoFlameNode chosen = wo_flame_get_node(self, node);
  g_autofree WoSortItem *items = wo_new_large(WoSortItem, chosen.n_allocations);
  for (guint32 i = 0; i < chosen.n_allocations; i++) {
    guint32 index = self->allocations.data[chosen.first_allocation + i];
    items[i] = (WoSortItem){index, index};
  }
  wo_sort_items(items, chosen.n_allocations);
  for (guint32 i = 0; i < chosen.n_allocations; i++)
    wo_vector_push(allocations, items[i].index);
}

guint32 wo_flame_find(const WoFlame *self, guint32 depth, gint64 offset)
{
  for (guint32 i = 0; i < self->n_nodes;) {
    WoFlameNode node = wo_flame_get_node(self, i);
    gboolean covers = offset >= node.offset && offset < node.offset + node.bytes;
    if (covers && node.depth == depth)
      return i;
    i += covers ? 1 : node.n_descendants + 1;
  }
  return WO_NONE;
}

static guint32 find_child_like(const WoFlame *self, guint32 parent, const WoFlameNode *model)
{
  guint32 last = parent + wo_flame_get_node(self, parent).n_descendants;
  for (guint32 i = parent + 1; i <= last;) {
    WoFlameNode child = wo_flame_get_node(self, i);
    if (child.frame == model->frame && g_str_equal(child.label, model->label))
      return i;
    i += child.n_descendants + 1;
  }
  return WO_NONE;
}

guint32 wo_flame_match(const WoFlame *self, const WoFlame *other, guint32 node)
{
  g_auto(WoIndexVector) chain = {0};
  for (; node != 0; node = wo_flame_get_node(other, node).parent)
    wo_vector_push(&chain, node);

  guint32 match = 0;
  for (gsize i = chain.len; i-- > 0;) {
    WoFlameNode model = wo_flame_get_node(other, chain.data[i]);
    guint32 child = find_child_like(self, match, &model);
    if (child == WO_NONE)
      break;
    match = child;
  }
  return match;
}
