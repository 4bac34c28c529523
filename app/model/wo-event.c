#include "model/wo-event.h"

const char *wo_action_name(WoAction action)
{
  static const char *const names[] = {
      [WO_ACTION_ALLOC] = "alloc",
      [WO_ACTION_FREE_REQUESTED] = "free_requested",
      [WO_ACTION_FREE_COMPLETED] = "free_completed",
      [WO_ACTION_FREE] = "free",
      [WO_ACTION_SEGMENT_ALLOC] = "segment_alloc",
      [WO_ACTION_SEGMENT_FREE] = "segment_free",
      [WO_ACTION_SEGMENT_MAP] = "segment_map",
      [WO_ACTION_SEGMENT_UNMAP] = "segment_unmap",
      [WO_ACTION_OOM] = "oom",
      [WO_ACTION_SNAPSHOT] = "snapshot",
      [WO_ACTION_ANNOTATE] = "annotate",
      [WO_ACTION_UNKNOWN] = "unknown",
  };
  return names[action];
}

const char *wo_event_action_name(const WoEvent *event, const WoSymbols *symbols)
{
  WoStringId stated = wo_symbols_context(symbols, event->context)->unknown_action;
  return stated != 0 ? wo_symbols_text(symbols, stated) : wo_action_name(event->action);
}

const char *wo_block_state_name(WoBlockState state)
{
  static const char *const names[] = {
      [WO_BLOCK_INACTIVE] = "inactive",
      [WO_BLOCK_ALLOCATED] = "active_allocated",
      [WO_BLOCK_PENDING_FREE] = "active_pending_free",
  };
  return names[state];
}
