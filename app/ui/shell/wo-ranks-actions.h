/* The "view" actions of a tab that shows ranks. */
#pragma once

#include "ui/pages/wo-ranks-page.h"

/* The result belongs to the page. `folder` names what is exported. */
GActionGroup *wo_ranks_actions_install(WoRanksPage *page, GFile *folder);
