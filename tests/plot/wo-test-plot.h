/* Random views of random traces, and a naive replay to hold their pictures against. */
#pragma once

#include "plot/trace/wo-picture.h"
#include "support/wo-test-build.h"
#include "support/wo-test-random.h"

/* Where hand-built traces put their first segment. */
#define WO_TEST_BASE ((guint64)0x7f0000000000)

typedef struct {
  GRand *random;
  WoScene *scene;
  const WoDevice *device; /* many of its events tie on their time */
  WoViewport viewport;    /* on either axis */
  WoPlotStyle style;      /* with some limit on the detail, or none */
  int width;
  int height;
} WoTestView;

typedef void (*WoTestViewCheck)(WoTestView *view);

/* Adds a test that runs the check on each of many seeded views. */
void wo_test_add_for_random_views(const char *path, WoTestViewCheck check);
/* Laid out and painted. */
WoPicture *wo_test_view_picture(const WoTestView *self, WoPlotKind kind);

/* Finishes the snapshot, and returns the scene of its first device. */
WoScene *wo_test_finish_scene(WoSnapshot *snapshot);
/* The light theme at the default detail. */
WoPlotStyle wo_test_style(void);
/* The whole trace, with one column for each moment. */
WoPicture *wo_test_picture_of_moments(WoScene *scene, WoPlotKind kind, const WoPlotStyle *style);

/* Whether any of the moment lies in the interval, worked out from the events alone. */
gboolean wo_test_moment_is_in(const WoDevice *device, WoAxis axis, WoMoment moment, WoInterval x);

/* Pushes each allocation onto a list, and takes it out again when it is freed. */
typedef struct {
  const WoDevice *device;
  WoMoment moment;
  guint32 n_born;
  WoIndexVector stack; /* from the bottom up */
} WoTestReplay;

WoTestReplay wo_test_replay(const WoDevice *device);
void wo_test_replay_advance(WoTestReplay *self, WoMoment moment);
void wo_test_replay_clear(WoTestReplay *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoTestReplay, wo_test_replay_clear)

/* The stack's height at each moment. */
gint64 *wo_test_replay_totals(const WoDevice *device);

static inline WoExtent wo_test_allocation(const WoDevice *device, guint32 index)
{
  return wo_device_get_allocation(device, index);
}
