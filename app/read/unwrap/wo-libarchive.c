#include "read/unwrap/wo-libarchive.h"

#include <dlfcn.h>
#include <pthread.h>

/* The name of all versions 3.1 and later. */
#define SONAME "libarchive.so.13"
G_STATIC_ASSERT(ARCHIVE_VERSION_NUMBER >= 3003003 && ARCHIVE_VERSION_NUMBER < 4000000);

static WoLibarchive functions;
static gboolean is_complete;

static gpointer look_up(void *library, const char *name)
{
  gpointer function = dlsym(library, name);
  is_complete &= function != NULL;
  return function;
}

#define LOOK_UP(name) functions.name = look_up(library, "archive_" #name);

static void load(void)
{
  void *library = dlopen(SONAME, RTLD_NOW);
  is_complete = library != NULL;
  if (library != NULL) {
    WO_FOR_EACH_ARCHIVE_FUNCTION(LOOK_UP)
  }
}

const WoLibarchive *wo_libarchive_get(void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  return is_complete ? &functions : NULL;
}
