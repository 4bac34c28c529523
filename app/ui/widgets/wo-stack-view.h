/* One of an inspection's stacks, frame by frame. */
#pragma once

#include "explain/wo-inspection.h"
#include "read/code/wo-source-files.h"
#include "ui/widgets/wo-widgets.h"

/* The frames of a stack: the user's own stand out, and each run of others folds into one row. The
 * stack and the sources must outlive the widget. */
GtkWidget *wo_stack_view_new(const WoInspectedStack *stack, WoSourceFiles *sources);
