#include "query/wo-block-order.h"

#include "base/wo-sort.h"

#include <string.h>

static WoAttributeId attribute_of(WoBlockColumn column)
{
  static const WoAttributeId attributes[WO_N_BLOCK_COLUMNS] = {
      [WO_BLOCK_SIZE] = WO_BY_ALLOCATION, [WO_BLOCK_SHAPE] = WO_BY_SHAPE,
      [WO_BLOCK_DTYPE] = WO_BY_DTYPE,     [WO_BLOCK_NAME] = WO_BY_NAME,
      [WO_BLOCK_ROLE] = WO_BY_ROLE,       [WO_BLOCK_LINE] = WO_BY_SITE,
      [WO_BLOCK_STEP] = WO_BY_ALLOCATION, [WO_BLOCK_LIFETIME] = WO_BY_ALLOCATION,
      [WO_BLOCK_HOLDER] = WO_BY_HOLDER,
  };
  return attributes[column];
}

WoTextId wo_block_find_text(const WoFacts *facts, guint32 allocation, WoBlockColumn column)
{
  WoExtent block = wo_device_get_allocation(facts->sites->device, allocation);
  WoAttributeId attribute = attribute_of(column);
  if (!wo_attribute_is_text(&wo_attributes[attribute]))
    return 0;
  WoTextId text = wo_texts_find(&facts->texts, attribute, block.stack, block.context, allocation);
  if (text != 0 || column != WO_BLOCK_NAME)
    return text;
  return wo_texts_find(&facts->texts, WO_BY_MODULE, block.stack, block.context, allocation);
}

/* A number, or a key of the column's attribute. */
static guint64 find_value(const WoFacts *facts, guint32 allocation, WoBlockColumn column)
{
  WoExtent block = wo_device_get_allocation(facts->sites->device, allocation);
  switch (column) {
  case WO_BLOCK_SIZE:
    return (guint64)block.size;
  case WO_BLOCK_STEP:
    return allocation;
  case WO_BLOCK_LIFETIME:
    return block.death - block.birth;
  case WO_BLOCK_ROLE:
    return facts->roles[allocation];
  case WO_BLOCK_LINE:
    return facts->sites->of_allocation[allocation];
  default:
    return wo_block_find_text(facts, allocation, column);
  }
}

typedef struct {
  guint32 key;
  char *collation;
} Label;

static int compare_labels(gconstpointer a, gconstpointer b)
{
  return strcmp(((const Label *)a)->collation, ((const Label *)b)->collation);
}

/* Replaces each item's key by the rank of its label, or by G_MAXUINT32 if it is unknown. */
static void rank_labels(const WoFacts *facts, WoKeyLabelFunc label, WoAttributeId attribute,
                        WoSortItem *items, gsize count)
{
  g_auto(WoAttributeKeys) keys;
  wo_attribute_keys_init(&keys, facts, attribute);
  g_autofree guint32 *ranks = g_new0(guint32, keys.n_keys + 1);
  g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(Label));
  for (gsize i = 0; i < count; i++) {
    guint32 key = (guint32)items[i].key;
    if (ranks[key] == 0 && !wo_attribute_key_is_unknown(facts, attribute, key)) {
      g_autofree char *text = label(facts, attribute, key);
      g_array_append_vals(labels, &(Label){key, g_utf8_collate_key_for_filename(text, -1)}, 1);
    }
    ranks[key] = G_MAXUINT32;
  }

  g_array_sort(labels, compare_labels);
  for (guint i = 0; i < labels->len; i++) {
    ranks[g_array_index(labels, Label, i).key] = i;
    g_free(g_array_index(labels, Label, i).collation);
  }
  for (gsize i = 0; i < count; i++)
    items[i].key = ranks[items[i].key];
}

void wo_blocks_sort(const WoFacts *facts, WoKeyLabelFunc label, WoBlockColumn column,
                    gboolean descending, WoIndexVector *allocations)
{
  gsize count = allocations->len;
  g_autofree WoSortItem *items = wo_new_large(WoSortItem, count + 1);
  for (gsize i = 0; i < count; i++)
    items[i] = (WoSortItem){find_value(facts, allocations->data[i], column), allocations->data[i]};
  gboolean has_labels = attribute_of(column) != WO_BY_ALLOCATION;
  if (has_labels)
    rank_labels(facts, label, attribute_of(column), items, count);

  for (gsize i = 0; descending && i < count; i++) {
    if (!has_labels)
      items[i].key = ~items[i].key;
    else if (items[i].key != G_MAXUINT32)
      items[i].key = G_MAXUINT32 - 1 - items[i].key;
  }
  wo_sort_items(items, count);
  for (gsize i = 0; i < count; i++)
    allocations->data[i] = items[i].index;
}
