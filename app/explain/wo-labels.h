/* Short, printable descriptions of the model's things, shared by tooltips, legends and lists. */
#pragma once

#include "infer/wo-sites.h"

char *wo_describe_stream(guint64 stream);
char *wo_describe_pool(WoPool pool);
/* "Event 1,204" */
char *wo_describe_moment(const WoDevice *device, WoMoment moment);
/* "1.2 GiB requested, 1.5 GiB reserved" */
char *wo_describe_totals(const WoDevice *device, WoMoment moment);
/* "Out of memory asking for 64 MiB" */
char *wo_describe_oom(const WoEvent *event);
/* "Events 12 to 340, 1.2 ms" */
char *wo_describe_lifetime(const WoDevice *device, const WoExtent *extent);

/* Several lines each: what it is, where it comes from, and how long it lives. */
char *wo_describe_allocation(const WoSites *sites, guint32 allocation);
char *wo_describe_segment(const WoSites *sites, guint32 segment, WoMoment moment);
