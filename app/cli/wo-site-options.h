/* The options of the commands that put memory down to source lines. */
#pragma once

#include "cli/wo-command.h"
#include "infer/wo-frames.h"
#include "model/wo-attributes.h"

typedef struct {
  char *device;
  GStrv user_paths;
  GStrv library_paths;
} WoSiteOptions;

void wo_site_options_clear(WoSiteOptions *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoSiteOptions, wo_site_options_clear)

/* Like wo_command_parse(), with --device, --user-path and --library-path after the `entries`. */
GStrv wo_site_options_parse(WoSiteOptions *self, const WoCommand *command, char **arguments,
                            const GOptionEntry *entries, guint n_operands);
WoFrameRules wo_site_options_rules(const WoSiteOptions *self);
/* The device that was named, or the default one. Returns NULL after printing the error. */
const WoDevice *wo_site_options_device(const WoSiteOptions *self, const WoSnapshot *snapshot,
                                       const char *path);

#define WO_BY_CHOICES "site|module|operator|role|phase|shape|dtype|stream|pool|label|holder"
#define WO_BY_RARER_CHOICES "name|module_class|autograd_node|grad_mode|thread|category"
/* The value of a --by. Returns FALSE after printing a usage error. */
gboolean wo_site_options_parse_by(const WoCommand *command, const char *name, gboolean unfolds,
                                  WoAttributeId *attribute);
