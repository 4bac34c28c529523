/* The allocator's settings, as the open file states them. */
#pragma once

#include "ui/state/wo-session.h"

#include <gtk/gtk.h>

void wo_allocator_window_show(GtkWidget *parent, WoSession *session);
