#include "diagnose/wo-leak.h"

void wo_leaks_clear(WoLeakVector *leaks)
{
  for (gsize i = 0; i < leaks->len; i++)
    wo_vector_clear(&leaks->data[i].allocations);
  wo_vector_clear(leaks);
}
