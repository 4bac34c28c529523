/* The strings that the snapshot format gives a meaning to. WoParsed interns them first, in this
 * order, so that recognising one is comparing two numbers. */
#pragma once

#include "model/wo-event.h"

#define WO_FOR_EACH_KEY(X)                                                                         \
  X(ACTION, "action")                                                                              \
  X(ADDR, "addr")                                                                                  \
  X(ADDRESS, "address")                                                                            \
  X(ALLOCATOR_SETTINGS, "allocator_settings")                                                      \
  X(BLOCKS, "blocks")                                                                              \
  X(CATEGORY, "category")                                                                          \
  X(COMPILE_CONTEXT, "compile_context")                                                            \
  X(DEVICE, "device")                                                                              \
  X(DEVICE_FREE, "device_free")                                                                    \
  X(DEVICE_TRACES, "device_traces")                                                                \
  X(EXPANDABLE_RESERVATION_SIZE, "expandable_reservation_size")                                    \
  X(EXPANDABLE_SEGMENT_BASE, "expandable_segment_base")                                            \
  X(EXPANDABLE_SEGMENT_HANDLE_TYPE, "expandable_segment_handle_type")                              \
  X(EXPANDABLE_SEGMENT_SIZE, "expandable_segment_size")                                            \
  X(EXPANDABLE_SEGMENTS, "expandable_segments")                                                    \
  X(EXTERNAL_ANNOTATIONS, "external_annotations")                                                  \
  X(FILENAME, "filename")                                                                          \
  X(FORWARD_FRAMES, "forward_frames")                                                              \
  X(FRAMES, "frames")                                                                              \
  X(FX_NODE_NAME, "fx_node_name")                                                                  \
  X(FX_NODE_OP, "fx_node_op")                                                                      \
  X(FX_NODE_TARGET, "fx_node_target")                                                              \
  X(FX_ORIGINAL_TRACE, "fx_original_trace")                                                        \
  X(HISTORY, "history")                                                                            \
  X(HOST_SEGMENTS, "host_segments")                                                                \
  X(HOST_TRACES, "host_traces")                                                                    \
  X(INTERNAL_METADATA, "internal_metadata")                                                        \
  X(IS_EXPANDABLE, "is_expandable")                                                                \
  X(LINE, "line")                                                                                  \
  X(MAX_SPLIT_SIZE, "max_split_size")                                                              \
  X(NAME, "name")                                                                                  \
  X(POOL_ID, "pool_id")                                                                            \
  X(REAL_SIZE, "real_size")                                                                        \
  X(REQUESTED_SIZE, "requested_size")                                                              \
  X(ROUNDUP_POWER2_DIVISIONS, "roundup_power2_divisions")                                          \
  X(SEGMENT_POOL_ID, "segment_pool_id")                                                            \
  X(SEGMENT_TYPE, "segment_type")                                                                  \
  X(SEGMENTS, "segments")                                                                          \
  X(SIZE, "size")                                                                                  \
  X(STAGE, "stage")                                                                                \
  X(STATE, "state")                                                                                \
  X(STREAM, "stream")                                                                              \
  X(TIME_US, "time_us")                                                                            \
  X(TOTAL_SIZE, "total_size")                                                                      \
  X(USER_METADATA, "user_metadata")                                                                \
  X(WHYOOM, "whyoom")

#define WO_FOR_EACH_WORD(X)                                                                        \
  X(ACTIVE_ALLOCATED, "active_allocated")                                                          \
  X(INACTIVE, "inactive")                                                                          \
  X(NOT_APPLICABLE, "N/A")                                                                         \
  X(SMALL, "small")                                                                                \
  X(START, "START")

#define WO_DECLARE_KEY(name, text) WO_KEY_##name,
#define WO_DECLARE_WORD(name, text) WO_WORD_##name,

typedef enum {
  WO_KEY_NONE, /* the empty string */
  WO_FOR_EACH_KEY(WO_DECLARE_KEY) WO_N_KEYS
} WoKey;

enum {
  /* The actions come in WoAction's order. */
  WO_WORD_FIRST_ACTION = WO_N_KEYS,
  WO_WORD_LAST_ACTION = WO_WORD_FIRST_ACTION + WO_ACTION_UNKNOWN - 1,
  WO_FOR_EACH_WORD(WO_DECLARE_WORD)
};
