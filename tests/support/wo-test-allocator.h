/* A slow, plain imitation of PyTorch's caching allocator that records into a device. It shares no
 * arithmetic with the model, so that the model can be tested against it. */
#pragma once

#include "model/wo-snapshot.h"

typedef struct {
  guint64 address;
  gint64 size;
  guint64 segment; /* where its segment, or its expandable range, starts */
  WoContextId context;
  gboolean is_small;
  guint32 allocation; /* WO_NONE when free */
} WoTestBlock;

typedef struct {
  WoDevice *device;
  GArray *blocks; /* WoTestBlock, by address; they tile all reserved memory */
  WoExtentVector allocations;
} WoTestAllocator;

void wo_test_allocator_init(WoTestAllocator *self, WoDevice *device);
void wo_test_allocator_clear(WoTestAllocator *self);

/* Returns an index into `allocations`. */
guint32 wo_test_allocator_allocate(WoTestAllocator *self, gint64 size, WoStackId stack,
                                   WoContextId context);
void wo_test_allocator_request_free(WoTestAllocator *self, guint32 index);
void wo_test_allocator_complete_free(WoTestAllocator *self, guint32 index);
void wo_test_allocator_empty_cache(WoTestAllocator *self);
/* Writes the device's final segments and blocks. */
void wo_test_allocator_dump(WoTestAllocator *self);
