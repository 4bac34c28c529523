/* The Settings page: the allocator settings that the file states. */
#pragma once

#include "ui/pages/wo-column-page.h"

/* The allocator's settings, each with what it means. */
GtkWidget *wo_settings_page_new(WoSession *session);
