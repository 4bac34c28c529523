#include "plot/wo-palette.h"

#define LARGE_SHARE 0.03
#define TINY_SHARE 0.01

struct WoPalette {
  GMutex mutex;
  char *owners[WO_N_ATTRIBUTES][WO_N_HUES]; /* labels; NULL for a free hue */
};

WoPalette *wo_palette_new(void)
{
  WoPalette *self = g_atomic_rc_box_new0(WoPalette);
  g_mutex_init(&self->mutex);
  return self;
}

WoPalette *wo_palette_copy(WoPalette *self)
{
  WoPalette *copy = wo_palette_new();
  g_mutex_lock(&self->mutex);
  for (guint attribute = 0; attribute < WO_N_ATTRIBUTES; attribute++) {
    for (guint hue = 0; hue < WO_N_HUES; hue++)
      copy->owners[attribute][hue] = g_strdup(self->owners[attribute][hue]);
  }
  g_mutex_unlock(&self->mutex);
  return copy;
}

WoPalette *wo_palette_ref(WoPalette *self)
{
  return g_atomic_rc_box_acquire(self);
}

static void clear_palette(gpointer data)
{
  WoPalette *self = data;
  for (guint attribute = 0; attribute < WO_N_ATTRIBUTES; attribute++) {
    for (guint hue = 0; hue < WO_N_HUES; hue++)
      g_free(self->owners[attribute][hue]);
  }
  g_mutex_clear(&self->mutex);
}

void wo_palette_unref(WoPalette *self)
{
  g_atomic_rc_box_release_full(self, clear_palette);
}

typedef struct {
  char **owners;
  WoColorRequest *holders[WO_N_HUES]; /* NULL where the hue is free, or its owner is absent */
} Hues;

static guint8 tint_of(const WoColorRequest *request)
{
  return WO_SLOT_FIRST_TINT + g_str_hash(request->label) % WO_N_HUES;
}

static void restore_hue(Hues *self, WoColorRequest *request)
{
  for (guint8 hue = 0; hue < WO_N_HUES; hue++) {
    if (self->holders[hue] == NULL && g_strcmp0(self->owners[hue], request->label) == 0) {
      self->holders[hue] = request;
      request->slot = hue;
      return;
    }
  }
}

/* Below 0 for a free hue. */
static double share_of(const Hues *self, guint hue)
{
  if (self->owners[hue] == NULL)
    return -1;
  return self->holders[hue] != NULL ? self->holders[hue]->share : 0;
}

static void offer_hue(Hues *self, WoColorRequest *request)
{
  guint8 least = 0;
  for (guint8 hue = 1; hue < WO_N_HUES; hue++) {
    if (share_of(self, hue) < share_of(self, least))
      least = hue;
  }
  gboolean may_take = request->share >= LARGE_SHARE && share_of(self, least) < TINY_SHARE;
  if (self->owners[least] != NULL && !may_take)
    return;

  if (self->holders[least] != NULL)
    self->holders[least]->slot = tint_of(self->holders[least]);
  g_free(self->owners[least]);
  self->owners[least] = g_strdup(request->label);
  self->holders[least] = request;
  request->slot = least;
}

void wo_palette_assign(WoPalette *self, WoAttributeId attribute, WoColorRequest *requests,
                       gsize count)
{
  g_mutex_lock(&self->mutex);
  Hues hues = {self->owners[attribute]};
  for (gsize i = 0; i < count; i++) {
    requests[i].slot = tint_of(&requests[i]);
    restore_hue(&hues, &requests[i]);
  }
  for (gsize i = 0; i < count; i++) {
    if (requests[i].slot >= WO_SLOT_FIRST_TINT)
      offer_hue(&hues, &requests[i]);
  }
  g_mutex_unlock(&self->mutex);
}
