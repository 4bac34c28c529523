/* Gives the app's own answers to what the report's script must work out again when it zooms.
 *
 *   report-reference SNAPSHOT QUESTION...
 *
 * A question is a name and its numbers, as in "bytes 2048". The output is a JSON array of answers.
 */
#include "base/wo-json.h"
#include "explain/wo-labels.h"
#include "explain/wo-sentences.h"
#include "plot/segments/wo-segment-map.h"
#include "support/wo-test-files.h"

#include <stdio.h>

#define MAX_NUMBERS 8
#define N_HEIGHTS 16

typedef struct {
  JsonBuilder *builder;
  WoScene *scene;
  double numbers[MAX_NUMBERS];
} Question;

static gint64 whole(const Question *self, int index)
{
  return (gint64)self->numbers[index];
}

static void add_numbers(const Question *self, const double *numbers, gsize count)
{
  json_builder_begin_array(self->builder);
  for (gsize i = 0; i < count; i++)
    json_builder_add_double_value(self->builder, numbers[i]);
  json_builder_end_array(self->builder);
}

static void add_color(const Question *self, WoRgb color)
{
  g_autofree char *text = g_strdup_printf("#%06x", color);
  json_builder_add_string_value(self->builder, text);
}

static void answer_bytes(const Question *self)
{
  json_builder_add_string_value(self->builder, wo_format_bytes(whole(self, 0)).text);
}

static void answer_count(const Question *self)
{
  json_builder_add_string_value(self->builder, wo_format_count(whole(self, 0)).text);
}

static void answer_duration(const Question *self)
{
  json_builder_add_string_value(self->builder, wo_format_duration(whole(self, 0)).text);
}

static void answer_share(const Question *self)
{
  json_builder_add_string_value(self->builder,
                                wo_format_share(whole(self, 0), whole(self, 1)).text);
}

static void answer_tick(const Question *self)
{
  WoLabel label = wo_format_bytes_tick(whole(self, 0), whole(self, 1), whole(self, 2));
  json_builder_add_string_value(self->builder, label.text);
}

static void answer_mix(const Question *self)
{
  add_color(self, wo_rgb_mix((WoRgb)whole(self, 0), (WoRgb)whole(self, 1), self->numbers[2]));
}

static void answer_contrasting(const Question *self)
{
  add_color(self, wo_rgb_contrasting((WoRgb)whole(self, 0)));
}

/* MOMENT WIDTH HEIGHT MAGNIFICATION: the scale and the height, then where each item starts. */
static void answer_map(const Question *self)
{
  g_autoptr(WoSegmentMap) map = wo_segment_map_new(self->scene, (WoMoment)whole(self, 0));
  double fitting = wo_segment_map_fit(map, self->numbers[1], self->numbers[2]);
  wo_segment_map_flow(map, self->numbers[1], fitting / self->numbers[3]);

  json_builder_begin_array(self->builder);
  add_numbers(self, (double[]){map->bytes_per_pixel, map->height}, 2);
  for (gsize i = 0; i < map->items.len; i++)
    add_numbers(self, (double[]){map->items.data[i].x, map->items.data[i].y}, 2);
  json_builder_end_array(self->builder);
}

static WoViewport viewport_of(const Question *self)
{
  return (WoViewport){WO_AXIS_EVENTS, {self->numbers[0], self->numbers[1]}};
}

/* START END FACTOR ANCHOR: the moments in view afterwards. */
static void answer_zoom(const Question *self)
{
  WoViewport viewport = viewport_of(self);
  wo_viewport_zoom_x(&viewport, wo_scene_get_device(self->scene), self->numbers[2],
                     self->numbers[3]);
  add_numbers(self, (double[]){viewport.x.start, viewport.x.end}, 2);
}

/* START END: the top of the byte axis, which may make room for the capacity. */
static void answer_top(const Question *self)
{
  WoViewport viewport = viewport_of(self);
  json_builder_add_double_value(self->builder,
                                wo_viewport_bytes(&viewport, wo_scene_get_device(self->scene)).end);
}

/* Its totals and the size of its summary band. Then what lies at each of several heights:
 * an extent, -1 for the summary band, or -2 for nothing. */
static void add_column(const Question *self, const WoPicture *picture, int x)
{
  const WoColumn *column = &picture->columns[x];
  double middle = wo_interval_value(picture->viewport.x, (x + 0.5) / picture->width);
  json_builder_begin_array(self->builder);
  json_builder_add_int_value(self->builder, column->total);
  json_builder_add_int_value(self->builder, column->trough);
  json_builder_add_int_value(self->builder, column->line.high);
  json_builder_add_int_value(self->builder, wo_picture_lane_column(picture, 0, x)->summarised);
  for (int i = 0; i <= N_HEIGHTS; i++) {
    WoHit hit = wo_picture_hit(picture, middle, (double)column->total * i / N_HEIGHTS);
    gint64 other = hit.kind == WO_HIT_SUMMARY ? -1 : -2;
    json_builder_add_int_value(self->builder,
                               hit.kind == WO_HIT_EXTENT ? (gint64)hit.extent : other);
  }
  json_builder_end_array(self->builder);
}

/* START END WIDTH DETAIL IS_CACHE HIDE_FREED: each column. */
static void answer_picture(const Question *self)
{
  WoViewport viewport = viewport_of(self);
  WoPlotKind kind = whole(self, 4) != 0 ? WO_PLOT_CACHE : WO_PLOT_TRACE;
  WoPlotStyle style = {.theme = wo_theme_get(FALSE),
                       .color_by = WO_BY_SITE,
                       .detail = (guint32)whole(self, 3),
                       .hide_freed = whole(self, 5) != 0};
  g_autoptr(WoPicture) picture =
      wo_picture_new(self->scene, kind, &style, &viewport, (int)whole(self, 2), 1);
  wo_picture_lay_out(picture);

  json_builder_begin_array(self->builder);
  for (int x = 0; x < picture->width; x++)
    add_column(self, picture, x);
  json_builder_end_array(self->builder);
}

/* The nth of the attributes that a report can always stack and group by. */
static WoAttributeId attribute_of(const Question *self, int index)
{
  static const WoAttributeId attributes[] = {WO_BY_SITE, WO_BY_ROLE, WO_BY_PHASE,
                                             WO_BY_MODULE_PATTERN, WO_BY_HOLDER};
  return attributes[whole(self, index)];
}

/* START END WIDTH ATTRIBUTE STACKING HIDDEN: whether that plot is grouped unasked. Then for each
 * group from the bottom up, its colour and its bytes in each column. */
static void answer_groups(const Question *self)
{
  WoViewport viewport = viewport_of(self);
  WoPlotKind kind = whole(self, 4) == WO_STACKING_SEGMENTS ? WO_PLOT_CACHE : WO_PLOT_TRACE;
  WoPlotStyle style = {.theme = wo_theme_get(FALSE),
                       .color_by = attribute_of(self, 3),
                       .hide_freed = whole(self, 4) == WO_STACKING_SURVIVORS,
                       .stack = WO_STACK_AUTO,
                       .hidden = (WoSlotSet)whole(self, 5)};
  json_builder_begin_array(self->builder);
  json_builder_add_boolean_value(self->builder,
                                 wo_plot_style_is_grouped(&style, self->scene, kind));
  style.stack = WO_STACK_GROUPS;
  g_autoptr(WoPicture) picture =
      wo_picture_new(self->scene, kind, &style, &viewport, (int)whole(self, 2), 1);
  wo_picture_lay_out(picture);

  for (guint part = 0; part < picture->summary.n_parts; part++) {
    json_builder_begin_array(self->builder);
    add_color(self, wo_picture_shade_color(picture, wo_picture_summary_part_shade(picture, part)));
    for (int x = 0; x < picture->width; x++)
      json_builder_add_int_value(self->builder, wo_picture_summary_part_size(picture, 0, part, x));
    json_builder_end_array(self->builder);
  }
  json_builder_end_array(self->builder);
}

/* FIRST LAST ATTRIBUTE: under each group's label, the bytes that the table's columns show. */
static void answer_period(const Question *self)
{
  WoAttributeId attribute = attribute_of(self, 2);
  const WoPeriodIndex *index = wo_scene_get_period_index(self->scene, attribute);
  const WoGroups *groups = wo_period_index_get_groups(index);
  WoMomentRange period = {(WoMoment)whole(self, 0), (WoMoment)whole(self, 1)};
  g_autofree WoPeriodAnswer *found = wo_period_query(index, period);

  json_builder_begin_object(self->builder);
  for (gsize i = 0; i < groups->groups.len; i++) {
    g_autofree char *label =
        wo_describe_key(wo_scene_get_facts(self->scene), attribute, groups->groups.data[i].key);
    const WoAmount *of = found->groups[i].of;
    const double figures[] = {
        (double)of[WO_MEASURE_ALLOCATED].bytes,   (double)of[WO_MEASURE_FREED].bytes,
        (double)of[WO_MEASURE_STILL_ALIVE].bytes, (double)wo_period_figures_net(&found->groups[i]),
        (double)of[WO_MEASURE_AT_PEAK].bytes,
    };
    json_builder_set_member_name(self->builder, label);
    add_numbers(self, figures, G_N_ELEMENTS(figures));
  }
  json_builder_end_object(self->builder);
}

/* MOMENT: where it starts, in thousandths of a time axis. */
static void answer_time(const Question *self)
{
  const WoDevice *device = wo_scene_get_device(self->scene);
  WoViewport all = wo_viewport_whole(device, WO_AXIS_TIME);
  double start = wo_viewport_moment_start(&all, device, (WoMoment)whole(self, 0));
  json_builder_add_double_value(self->builder, 1000 * wo_interval_fraction(all.x, start));
}

static void answer(JsonBuilder *builder, WoScene *scene, const char *text)
{
  static const struct {
    const char *name;
    void (*answer)(const Question *self);
  } kinds[] = {
      {"bytes", answer_bytes},
      {"count", answer_count},
      {"duration", answer_duration},
      {"share", answer_share},
      {"tick", answer_tick},
      {"mix", answer_mix},
      {"contrasting", answer_contrasting},
      {"map", answer_map},
      {"zoom", answer_zoom},
      {"top", answer_top},
      {"picture", answer_picture},
      {"groups", answer_groups},
      {"period", answer_period},
      {"time", answer_time},
  };
  g_auto(GStrv) words = g_strsplit(text, " ", MAX_NUMBERS + 1);
  Question question = {builder, scene};
  for (gsize i = 1; words[i] != NULL; i++)
    question.numbers[i - 1] = g_ascii_strtod(words[i], NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
    if (g_str_equal(words[0], kinds[i].name))
      kinds[i].answer(&question);
  }
}

int main(int argc, char **argv)
{
  g_autoptr(WoSnapshot) snapshot = wo_test_load_path(argv[1]);
  g_autoptr(WoScene) scene = wo_scene_new(snapshot, snapshot->devices.data[0], NULL);
  g_autoptr(JsonBuilder) builder = json_builder_new();
  json_builder_begin_array(builder);
  for (int i = 2; i < argc; i++)
    answer(builder, scene, argv[i]);
  json_builder_end_array(builder);

  g_autoptr(JsonNode) root = json_builder_get_root(builder);
  g_autofree char *json = json_to_string(root, FALSE);
  puts(json);
  return 0;
}
