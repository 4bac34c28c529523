#include "support/wo-test-build.h"

#include <string.h>

#define EVENT_INTERVAL_US 10

static WoFrameId parse_frame(WoSymbols *symbols, const char *text)
{
  g_auto(GStrv) parts = g_strsplit(text, ":", 3);
  g_assert_cmpuint(g_strv_length(parts), ==, 3);
  WoFrame frame = {.line = g_ascii_strtoll(parts[1], NULL, 10)};
  frame.filename = wo_symbols_add_string(symbols, parts[0], strlen(parts[0]));
  frame.name = wo_symbols_add_string(symbols, parts[2], strlen(parts[2]));
  return wo_symbols_add_frame(symbols, &frame);
}

WoStackId wo_test_stack(WoSnapshot *snapshot, const char *frames)
{
  g_auto(GStrv) texts = g_strsplit(frames, ";", -1);
  g_auto(WoIndexVector) ids = {0};
  for (char **text = texts; *text != NULL; text++)
    wo_vector_push(&ids, parse_frame(&snapshot->symbols, *text));
  return wo_symbols_add_stack(&snapshot->symbols, ids.data, ids.len);
}

WoContextId wo_test_context(WoSnapshot *snapshot, guint64 stream, guint64 pool)
{
  WoContext context = {.stream = stream, .pool = {{0, pool}}, .has_pool = TRUE};
  return wo_symbols_add_context(&snapshot->symbols, &context);
}

WoEvent *wo_test_add_event(WoDevice *device, WoAction action, guint64 address, gint64 size)
{
  WoEvent event = {
      .action = action,
      .address = address,
      .size = size,
      .time_us = WO_TEST_EPOCH_US + (gint64)device->unpaired_events.len * EVENT_INTERVAL_US,
  };
  wo_vector_push(&device->unpaired_events, event);
  return wo_vector_last(&device->unpaired_events);
}

void wo_test_add_free(WoDevice *device, guint64 address, gint64 size)
{
  wo_test_add_event(device, WO_ACTION_FREE_REQUESTED, address, size);
  wo_test_add_event(device, WO_ACTION_FREE_COMPLETED, address, size);
}

WoSegment *wo_test_add_segment(WoDevice *device, guint64 address, gint64 size)
{
  WoSegment segment = {.address = address, .size = size, .first_block = device->final_blocks.len};
  wo_vector_push(&device->final_segments, segment);
  return wo_vector_last(&device->final_segments);
}

WoBlock *wo_test_add_block(WoDevice *device, WoBlockState state, guint64 address, gint64 requested)
{
  g_assert_cmpuint(device->final_segments.len, >, 0);
  WoSegment *segment = wo_vector_last(&device->final_segments);
  WoBlock block = {
      .address = address,
      .size = wo_settings_round(device->settings, requested),
      .requested = requested,
      .context = segment->context,
      .state = state,
      .has_address = TRUE,
  };
  segment->n_blocks++;
  wo_vector_push(&device->final_blocks, block);
  return wo_vector_last(&device->final_blocks);
}

void wo_test_finish(WoSnapshot *snapshot)
{
  g_autoptr(GError) error = NULL;
  wo_snapshot_finish(snapshot, &error);
  g_assert_no_error(error);
}
