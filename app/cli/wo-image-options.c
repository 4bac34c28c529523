#include "cli/wo-image-options.h"

#include "base/wo-error.h"
#include "explain/wo-moment-text.h"

#include <glib/gi18n.h>

#define MIN_SCALE 0.25
#define MAX_SCALE 8.0

void wo_image_options_clear(WoImageOptions *self)
{
  char *texts[] = {self->view,  self->at,    self->range, self->axis,  self->detail,
                   self->color, self->theme, self->size,  self->scale, self->stack};
  for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
    g_free(texts[i]);
}

void wo_image_options_add_entries(WoImageOptions *self, GArray *entries)
{
  const GOptionEntry own[] = {
      {"view", 0, 0, G_OPTION_ARG_STRING, &self->view,
       N_("The plot: trace (default), segments, cache or flame"), "VIEW"},
      {"at", 0, 0, G_OPTION_ARG_STRING, &self->at,
       N_("The event to show (default: the first OOM, else the peak)"), WO_MOMENT_FORMS},
      {"range", 0, 0, G_OPTION_ARG_STRING, &self->range,
       N_("Only these events; either end may be left out"), "FIRST:LAST"},
      {"axis", 0, 0, G_OPTION_ARG_STRING, &self->axis, N_("What runs from left to right"),
       "events|time"},
      {"stack", 0, 0, G_OPTION_ARG_STRING, &self->stack,
       N_("Stack groups or single allocations (default: single ones where they can be made out)"),
       "groups|single"},
      {"detail", 0, 0, G_OPTION_ARG_STRING, &self->detail,
       N_("How many of the largest allocations to draw one by one (default: 15000)"), "N|all"},
      {"color", 0, 0, G_OPTION_ARG_STRING, &self->color,
       N_("Color by line (default), module, role, phase, shape, dtype, operator, label, holder, "
          "allocation, stream, pool or category"),
       "BY"},
      {"hide-freed", 0, 0, G_OPTION_ARG_NONE, &self->hide_freed,
       N_("Draw only the allocations that are never freed")},
      {"fold-older", 0, 0, G_OPTION_ARG_NONE, &self->fold_older,
       N_("Start the byte axis above what is older than the trace and outlives it")},
      {"pools", 0, 0, G_OPTION_ARG_NONE, &self->pools,
       N_("Stack each private pool apart, with its free memory")},
      {"theme", 0, 0, G_OPTION_ARG_STRING, &self->theme, N_("The colors (default: light)"),
       "light|dark"},
      {"size", 0, 0, G_OPTION_ARG_STRING, &self->size, N_("The picture's size (default: 1600x900)"),
       "WxH"},
      {"scale", 0, 0, G_OPTION_ARG_STRING, &self->scale,
       N_("Pixels to each unit of the size; 2 suits dense screens"), "FACTOR"},
  };
  g_array_append_vals(entries, own, G_N_ELEMENTS(own));
}

static gboolean parse_detail(const char *text, guint32 *detail)
{
  guint64 number = WO_ALL_DETAIL;
  gboolean is_valid = g_str_equal(text, "all") ||
                      g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &number, NULL);
  *detail = (guint32)MIN(number, WO_ALL_DETAIL);
  return is_valid;
}

static gboolean parse_side(const char *text, int least, int *side)
{
  guint64 number = 0;
  gboolean is_valid =
      g_ascii_string_to_unsigned(text, 10, (guint64)least, WO_IMAGE_MAX_SIDE, &number, NULL);
  *side = (int)number;
  return is_valid;
}

static gboolean parse_size(const char *text, WoImage *image)
{
  g_auto(GStrv) sides = g_strsplit(text, "x", -1);
  return g_strv_length(sides) == 2 && parse_side(sides[0], WO_IMAGE_MIN_WIDTH, &image->width) &&
         parse_side(sides[1], WO_IMAGE_MIN_HEIGHT, &image->height);
}

static gboolean parse_scale(const char *text, double *scale)
{
  char *end;
  *scale = g_ascii_strtod(text, &end);
  return *end == '\0' && *scale >= MIN_SCALE && *scale <= MAX_SCALE;
}

static gboolean parse_event(const char *text, guint64 *event)
{
  return *text == '\0' || g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, event, NULL);
}

static gboolean parse_range(const char *text, guint64 *first, guint64 *last)
{
  g_auto(GStrv) ends = g_strsplit(text, ":", -1);
  *first = 0;
  *last = G_MAXUINT64;
  return g_strv_length(ends) == 2 && parse_event(ends[0], first) && parse_event(ends[1], last) &&
         *first <= *last;
}

static gboolean is_absent_or(const char *text, const char *one, const char *other)
{
  return text == NULL || g_str_equal(text, one) || g_str_equal(text, other);
}

static int apply_subject(const WoImageOptions *self, const WoCommand *command, WoImage *image)
{
  guint64 first;
  guint64 last;
  if (self->view != NULL && !wo_view_parse(self->view, &image->view))
    return wo_command_usage_error(command, _("--view takes trace, segments, cache or flame"));
  if (!wo_command_check_moment(command, "--at", self->at))
    return WO_EXIT_USAGE;
  if (self->range != NULL && !parse_range(self->range, &first, &last))
    return wo_command_usage_error(command,
                                  _("--range takes two event numbers in order, as in 100:5000"));
  if (!is_absent_or(self->axis, "events", "time"))
    return wo_command_usage_error(command, _("--axis takes events or time"));
  return WO_EXIT_OK;
}

/* Asking for a detail is asking for single allocations. */
static WoStackMode choose_stack(const WoImageOptions *self)
{
  if (self->stack != NULL)
    return g_str_equal(self->stack, "groups") ? WO_STACK_GROUPS : WO_STACK_SINGLE;
  return self->detail != NULL ? WO_STACK_SINGLE : WO_STACK_AUTO;
}

static int apply_style(const WoImageOptions *self, const WoCommand *command, WoPlotStyle *style)
{
  if (self->detail != NULL && !parse_detail(self->detail, &style->detail))
    return wo_command_usage_error(command, _("--detail takes a number or “all”"));
  if (self->color != NULL && !wo_attribute_parse(self->color, WO_USE_COLOR, &style->color_by))
    return wo_command_usage_error(
        command,
        _("--color takes line, module, role, phase, shape, dtype, operator, label, holder, "
          "allocation, stream, pool or category"));
  if (!is_absent_or(self->theme, "light", "dark"))
    return wo_command_usage_error(command, _("--theme takes light or dark"));
  if (!is_absent_or(self->stack, "groups", "single"))
    return wo_command_usage_error(command, _("--stack takes groups or single"));
  style->stack = choose_stack(self);
  if (style->stack == WO_STACK_GROUPS && (style->color_by == WO_BY_ALLOCATION || self->pools))
    return wo_command_usage_error(
        command, _("--stack groups goes with neither --color allocation nor --pools"));
  style->folds_slab = self->fold_older;
  style->theme = wo_theme_get(g_strcmp0(self->theme, "dark") == 0);
  style->hide_freed = self->hide_freed;
  style->pool_envelopes = self->pools;
  return WO_EXIT_OK;
}

static int apply_size(const WoImageOptions *self, const WoCommand *command, WoImage *image)
{
  if (image->view == WO_VIEW_FLAME)
    image->height = 0;
  if (self->size != NULL && !parse_size(self->size, image))
    return wo_command_usage_error(command, _("--size takes WIDTHxHEIGHT, from %dx%d to %dx%d"),
                                  WO_IMAGE_MIN_WIDTH, WO_IMAGE_MIN_HEIGHT, WO_IMAGE_MAX_SIDE,
                                  WO_IMAGE_MAX_SIDE);
  if (self->scale != NULL && !parse_scale(self->scale, &image->scale))
    return wo_command_usage_error(command, _("--scale takes a number from 0.25 to 8"));
  if (MAX(image->width, image->height) * image->scale > WO_IMAGE_MAX_SIDE)
    return wo_command_usage_error(command, _("--size times --scale may not pass %d pixels"),
                                  WO_IMAGE_MAX_SIDE);
  return WO_EXIT_OK;
}

int wo_image_options_apply(const WoImageOptions *self, const WoCommand *command, WoImage *image)
{
  int status = apply_subject(self, command, image);
  if (status == WO_EXIT_OK)
    status = apply_style(self, command, &image->style);
  if (status == WO_EXIT_OK)
    status = apply_size(self, command, image);
  return status;
}

static gboolean place_range(const char *text, const WoFacts *facts, WoCut *cut, GError **error)
{
  const WoDevice *device = facts->sites->device;
  guint64 first;
  guint64 last;
  parse_range(text, &first, &last);
  WoMoment after_first;
  if (!wo_moment_name_find((WoMomentName){WO_MOMENT_EVENT, first}, facts, &after_first, error))
    return FALSE;
  *cut = (WoCut){device, TRUE, after_first - 1, (WoMoment)MIN(last, device->events.len - 1) + 1};
  return TRUE;
}

/* The first OOM among those moments, else their peak. */
static WoMoment choose_moment(const WoDevice *device, WoMoment first, WoMoment last)
{
  for (gsize i = 0; i < device->ooms.len && device->ooms.data[i] < last; i++) {
    if (device->ooms.data[i] >= first)
      return device->ooms.data[i] + 1;
  }
  return wo_series_extremes(&device->allocations.total, first, last).high_at;
}

gboolean wo_image_options_place(const WoImageOptions *self, WoImage *image, WoCut *cut,
                                GError **error)
{
  const WoDevice *device = wo_scene_get_device(image->scene);
  WoAxis axis = wo_axis_default(device);
  if (self->axis != NULL)
    axis = g_str_equal(self->axis, "time") ? WO_AXIS_TIME : WO_AXIS_EVENTS;
  if (axis == WO_AXIS_TIME && !device->has_times) {
    g_set_error(error, WO_ERROR, WO_ERROR_NOT_FOUND, _("the events of %s have no times"),
                wo_device_label(device).text);
    return FALSE;
  }

  image->viewport = wo_viewport_whole(device, axis);
  if (self->range != NULL) {
    if (!place_range(self->range, wo_scene_get_facts(image->scene), cut, error))
      return FALSE;
    image->viewport = wo_viewport_of_moments(device, axis, cut->first + 1, cut->last);
  }

  if (self->at != NULL)
    return wo_moment_parse(self->at, wo_scene_get_facts(image->scene), &image->moment, error);
  if (image->view == WO_VIEW_SEGMENTS || image->view == WO_VIEW_FLAME)
    image->moment = choose_moment(device, cut->first, cut->has_range ? cut->last : WO_NEVER);
  return TRUE;
}
