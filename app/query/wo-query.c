#include "query/wo-query.h"

#include "base/wo-address-table.h"
#include "base/wo-sort.h"
#include "query/wo-calls.h"

/* Tells a site from a frame among the children of one group. */
#define SITE_BIT (1U << 31)

/* A group before the tree is put in order. Node 0 is the whole set, and a parent comes before its
 * children. */
typedef struct {
  WoGroup group;
  guint32 position; /* among the finished groups */
  guint32 next_position;
  guint32 next_member;
} Node;

typedef struct {
  const WoQuery *query;
  const WoSites *sites;
  const WoTimeline *extents;
  WoAttributeKeys keys[WO_MAX_NESTING];
  WO_VECTOR(Node) nodes;
  WoAddressTable children;   /* parent and key -> node */
  WoAddressTable innermosts; /* parent and stack -> node */
  WoIndexVector calls;
} Builder;

static guint64 pair(guint32 high, guint32 low)
{
  return (guint64)high << 32 | low;
}

static guint32 ensure_child(Builder *self, guint32 parent, WoAttributeId attribute, guint32 key)
{
  guint64 name = pair(parent, attribute == WO_BY_SITE ? key | SITE_BIT : key);
  guint32 child = wo_address_table_get(&self->children, name);
  if (child == WO_NONE) {
    child = (guint32)self->nodes.len;
    wo_address_table_put(&self->children, name, child);
    wo_vector_push(&self->nodes, (Node){{attribute, key, .example = WO_NONE, .parent = parent}});
  }
  return child;
}

static guint32 ensure_calls(Builder *self, guint32 parent, WoSiteId site, WoStackId id)
{
  if (wo_calls_begin_with_site(wo_sites_get(self->sites, site)))
    parent = ensure_child(self, parent, WO_BY_SITE, site);
  guint32 node = wo_address_table_get(&self->innermosts, pair(parent, id));
  if (node != WO_NONE)
    return node;

  wo_calls_list(self->sites, wo_sites_get(self->sites, site), id, self->query->folds_calls,
                &self->calls);
  node = parent;
  for (gsize i = 0; i < self->calls.len; i++)
    node = ensure_child(self, node, WO_BY_CALLS, self->calls.data[i]);
  wo_address_table_put(&self->innermosts, pair(parent, id), node);
  return node;
}

static guint32 ensure_split_site(Builder *self, guint32 parent, WoSiteId site)
{
  WoSiteId line = wo_sites_get(self->sites, site)->without_library;
  guint32 node = ensure_child(self, parent, WO_BY_SITE, line);
  return line != site ? ensure_child(self, node, WO_BY_SITE, site) : node;
}

static void add_to_group(const Builder *self, WoGroup *group, const WoGroup *part)
{
  group->bytes += part->bytes;
  group->count += part->count;
  if (group->example == WO_NONE || wo_timeline_get(self->extents, part->example).size >
                                       wo_timeline_get(self->extents, group->example).size)
    group->example = part->example;
}

/* Returns its innermost node. */
static guint32 add_allocation(Builder *self, guint32 index)
{
  WoExtent extent = wo_timeline_get(self->extents, index);
  guint32 node = 0;
  for (guint i = 0; i < self->query->n_attributes; i++) {
    WoAttributeId attribute = self->query->by[i];
    guint32 key = wo_attribute_key_of(&self->keys[i], index);
    if (attribute == WO_BY_CALLS)
      node = ensure_calls(self, node, key, extent.stack);
    else if (attribute == WO_BY_SITE && self->query->splits_sites)
      node = ensure_split_site(self, node, key);
    else
      node = ensure_child(self, node, attribute, key);
  }
  add_to_group(self, &self->nodes.data[node].group,
               &(WoGroup){.bytes = extent.size, .count = 1, .example = index});
  return node;
}

static void sum_upwards(Builder *self)
{
  for (gsize i = self->nodes.len - 1; i > 0; i--) {
    const WoGroup *child = &self->nodes.data[i].group;
    WoGroup *parent = &self->nodes.data[child->parent].group;
    add_to_group(self, parent, child);
    parent->n_descendants += child->n_descendants + 1;
  }
}

static void place_node(Builder *self, Node *node, WoGroups *result)
{
  Node *parent = &self->nodes.data[node->group.parent];
  node->position = parent->next_position;
  node->next_position = node->position + 1;
  node->next_member = parent->next_member;
  parent->next_position += node->group.n_descendants + 1;
  parent->next_member += node->group.count;

  WoGroup *group = &result->groups.data[node->position];
  *group = node->group;
  group->parent = parent->position;
  group->first_member = node->next_member;
}

/* A stable sort by size puts larger siblings first, and still each parent before its children. */
static void put_in_order(Builder *self, WoGroups *result)
{
  gsize count = self->nodes.len;
  g_autofree WoSortItem *order = wo_new_large(WoSortItem, count);
  for (guint32 i = 0; i < count; i++)
    order[i] = (WoSortItem){(guint64)(result->total - self->nodes.data[i].group.bytes), i};
  wo_sort_items(order, count);

  wo_vector_reserve(&result->groups, count);
  g_assert(result->groups.data != NULL);
  result->groups.len = count - 1;
  for (gsize i = 1; i < count; i++)
    place_node(self, &self->nodes.data[order[i].index], result);
}

static void list_members(Builder *self, const WoIndexVector *allocations, const guint32 *nodes,
                         WoGroups *result)
{
  wo_vector_reserve(&result->members, result->count);
  result->members.len = result->count;
  for (gsize i = 0; i < allocations->len; i++)
    result->members.data[self->nodes.data[nodes[i]].next_member++] = allocations->data[i];
}

static void group_allocations(Builder *self, const WoIndexVector *allocations, WoGroups *result)
{
  const WoQuery *query = self->query;
  g_autofree guint32 *nodes = query->lists_members ? wo_new_large(guint32, allocations->len) : NULL;
  wo_vector_push(&self->nodes, (Node){{.example = WO_NONE}, .position = WO_NONE});
  for (gsize i = 0; i < allocations->len; i++) {
    guint32 node = add_allocation(self, allocations->data[i]);
    if (nodes != NULL)
      nodes[i] = node;
  }
  sum_upwards(self);
  result->total = self->nodes.data[0].group.bytes;
  result->count = self->nodes.data[0].group.count;
  put_in_order(self, result);
  if (nodes != NULL)
    list_members(self, allocations, nodes, result);
}

static void apply_mask(const guint8 *mask, const WoIndexVector *allocations, WoIndexVector *kept)
{
  for (gsize i = 0; i < allocations->len; i++) {
    if (mask[allocations->data[i]])
      wo_vector_push(kept, allocations->data[i]);
  }
}

WoGroups *wo_query_run(const WoFacts *facts, const WoQuery *query)
{
  const WoDevice *device = facts->sites->device;
  WoGroups *result = g_new0(WoGroups, 1);
  g_auto(WoIndexVector) alive = {0};
  if (query->allocations == NULL) {
    result->moment = MIN(query->last, wo_device_last_moment(device));
    wo_timeline_list_alive(&device->allocations, MIN(query->first, result->moment), result->moment,
                           &alive);
  }

  const WoIndexVector *set = query->allocations != NULL ? query->allocations : &alive;
  g_auto(WoIndexVector) kept = {0};
  if (query->mask != NULL)
    apply_mask(query->mask, set, &kept);

  Builder builder = {query, facts->sites, &device->allocations};
  for (guint i = 0; i < query->n_attributes; i++)
    wo_attribute_keys_init(&builder.keys[i], facts, query->by[i]);
  group_allocations(&builder, query->mask != NULL ? &kept : set, result);

  for (guint i = 0; i < query->n_attributes; i++)
    wo_attribute_keys_clear(&builder.keys[i]);
  wo_vector_clear(&builder.nodes);
  wo_vector_clear(&builder.calls);
  wo_address_table_clear(&builder.children);
  wo_address_table_clear(&builder.innermosts);
  return result;
}

void wo_groups_free(WoGroups *self)
{
  wo_vector_clear(&self->groups);
  wo_vector_clear(&self->members);
  g_free(self);
}

WoGroups *wo_query_sites_at(const WoSites *sites, WoMoment moment)
{
  return wo_query_run(&(WoFacts){sites}, &(WoQuery){NULL, moment, moment, {WO_BY_SITE}, 1});
}

WoGroups *wo_query_sites_of(const WoSites *sites, const WoIndexVector *allocations)
{
  return wo_query_run(&(WoFacts){sites}, &(WoQuery){allocations, .by = {WO_BY_SITE}, 1});
}

WoGroups *wo_query_modules_at(const WoFacts *facts, WoMoment moment)
{
  if (!facts->sites->device->has_facts)
    return NULL;
  g_autoptr(WoGroups) modules =
      wo_query_run(facts, &(WoQuery){NULL, moment, moment, {WO_BY_MODULE_PATTERN}, 1});
  gsize count = modules->groups.len;
  return count > 1 || (count == 1 && modules->groups.data[0].key != 0) ? g_steal_pointer(&modules)
                                                                       : NULL;
}

WoRoleTotals wo_query_roles_at(const WoFacts *facts, WoMoment moment)
{
  g_autoptr(WoGroups) roles =
      wo_query_run(facts, &(WoQuery){NULL, moment, moment, {WO_BY_ROLE}, 1});
  WoRoleTotals totals = {roles->total};
  for (gsize i = 0; i < roles->groups.len; i++)
    totals.bytes[roles->groups.data[i].key] = roles->groups.data[i].bytes;
  return totals;
}

WoRole wo_role_totals_largest(const WoRoleTotals *self)
{
  WoRole largest = WO_ROLE_UNKNOWN;
  for (WoRole role = 0; role < WO_ROLE_UNKNOWN; role++) {
    if (self->bytes[role] > self->bytes[largest])
      largest = role;
  }
  return largest;
}
