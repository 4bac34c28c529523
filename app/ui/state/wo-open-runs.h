/* The files that are open in a tab, for a view that shows another tab's run beside its own. */
#pragma once

#include "ui/state/wo-session.h"

/* The file is listed for as long as the session lives. */
void wo_open_runs_add(GFile *file, WoSession *session);
/* Of GFile, in the order in which they were opened. */
GListModel *wo_open_runs_get_files(void);
/* NULL if the file is not open. */
WoSession *wo_open_runs_find(GFile *file);
