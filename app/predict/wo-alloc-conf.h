/* The part of PYTORCH_CUDA_ALLOC_CONF that the allocator model follows. */
#pragma once

#include "model/wo-device.h"

#define WO_ALLOC_CONF_VARIABLE "PYTORCH_CUDA_ALLOC_CONF"

/* All zeros is PyTorch's default. It owns nothing, so it is copied by assignment. */
typedef struct {
  WoSettings settings;           /* with nothing `stated` */
  gint64 max_non_split_rounding; /* 0: the large segment size */
  gint64 large_segment_size;     /* 0: 20 MiB */
  /* The job's pairs that the model does not follow, as an interned string, or NULL. They are no
   * part of the text or of equality, only of the line. */
  const char *other_pairs;
} WoAllocConf;

#define WO_MODELLED_SETTINGS                                                                       \
  "expandable_segments, max_split_size_mb, roundup_power2_divisions, max_non_split_rounding_mb, "  \
  "large_segment_size_mb"

typedef enum {
  WO_CONF_UNKNOWN_KEY,
  WO_CONF_UNMODELLED_KEY, /* PyTorch knows it */
  WO_CONF_BAD_BOOLEAN,
  WO_CONF_BAD_DIVISIONS,
  WO_CONF_BAD_SIZE,
} WoConfFaultKind;

/* What is wrong with a text of settings. */
typedef struct {
  WoConfFaultKind kind;
  char *key;
  gint64 least_mib; /* for WO_CONF_BAD_SIZE */
} WoConfFault;

void wo_conf_fault_clear(WoConfFault *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoConfFault, wo_conf_fault_clear)

/* Reads "key:value,...", with or without the variable's name in front. On failure it fills in
 * `fault`, unless that is NULL. */
gboolean wo_alloc_conf_read(WoAllocConf *self, const char *text, WoConfFault *fault);
/* The settings that the device was recorded with. */
WoAllocConf wo_alloc_conf_recorded(const WoDevice *device);

/* The variable's value, which is empty for the default. */
char *wo_alloc_conf_to_text(const WoAllocConf *self);
/* "PYTORCH_CUDA_ALLOC_CONF=...", quoted for a shell where it has to be. PyTorch reads only one
 * variable, and this one before PYTORCH_ALLOC_CONF, so the line repeats the job's other pairs. */
char *wo_alloc_conf_to_line(const WoAllocConf *self);
gboolean wo_alloc_conf_equal(const WoAllocConf *a, const WoAllocConf *b);

static inline gint64 wo_alloc_conf_large_segment_size(const WoAllocConf *self)
{
  return self->large_segment_size > 0 ? self->large_segment_size : 20 * WO_MIB;
}

static inline gint64 wo_alloc_conf_max_non_split_rounding(const WoAllocConf *self)
{
  gint64 stated = self->max_non_split_rounding;
  return stated > 0 ? stated : wo_alloc_conf_large_segment_size(self);
}
