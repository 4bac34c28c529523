#include "model/wo-attributes.h"

#include <glib/gi18n.h>

#define ROW(id, name, label, values, uses, ...)                                                    \
  {name, label, WO_VALUES_ARE_##values, uses, __VA_ARGS__},

const WoAttribute wo_attributes[] = {WO_ATTRIBUTES(ROW)};

gboolean wo_attribute_parse(const char *name, guint use, WoAttributeId *id)
{
  for (WoAttributeId each = 0; each < WO_N_ATTRIBUTES; each++) {
    if ((wo_attributes[each].uses & use) != 0 && g_str_equal(name, wo_attributes[each].name)) {
      *id = each;
      return TRUE;
    }
  }
  return FALSE;
}
