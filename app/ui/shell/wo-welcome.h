/* What the window shows with no file open. */
#pragma once

#include "ui/widgets/wo-widgets.h"

#define WO_TYPE_WELCOME (wo_welcome_get_type())
G_DECLARE_FINAL_TYPE(WoWelcome, wo_welcome, WO, WELCOME, AdwBin)
