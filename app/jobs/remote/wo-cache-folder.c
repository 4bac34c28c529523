#include "jobs/remote/wo-cache-folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <gio/gio.h>
#include <glib/gi18n.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define MAX_OPEN_FOLDERS 8

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
  remove(path);
  return 0;
}

static void remove_tree(const char *path)
{
  nftw(path, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static int open_folder(const char *path)
{
  return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void remove_unlocked(const char *parent)
{
  g_autoptr(GDir) dir = g_dir_open(parent, 0, NULL);
  for (const char *name; dir != NULL && (name = g_dir_read_name(dir)) != NULL;) {
    g_autofree char *path = g_build_filename(parent, name, NULL);
    int fd = open_folder(path);
    if (fd < 0)
      continue;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
      remove_tree(path);
    close(fd);
  }
}

WoCacheFolder *wo_cache_folder_new(GError **error)
{
  g_autofree char *parent = g_build_filename(g_get_user_cache_dir(), "whyoom", "remote", NULL);
  g_autofree char *path = g_build_filename(parent, "XXXXXX", NULL);
  int parent_lock = g_mkdir_with_parents(parent, 0700) == 0 ? open_folder(parent) : -1;
  /* So that nobody finds the new folder before it is locked. */
  if (parent_lock >= 0 && flock(parent_lock, LOCK_EX) == 0)
    remove_unlocked(parent);

  WoCacheFolder *self = NULL;
  int lock = parent_lock >= 0 && g_mkdtemp(path) != NULL ? open_folder(path) : -1;
  if (lock >= 0) {
    flock(lock, LOCK_EX);
    self = g_new(WoCacheFolder, 1);
    *self = (WoCacheFolder){g_steal_pointer(&path), lock};
  } else {
    int code = errno;
    g_set_error(error, G_IO_ERROR, g_io_error_from_errno(code),
                _("cannot keep a temporary copy in %s: %s"), parent, g_strerror(code));
  }
  if (parent_lock >= 0)
    close(parent_lock);
  return self;
}

void wo_cache_folder_remove(WoCacheFolder *self)
{
  remove_tree(self->path);
  close(self->lock);
  g_free(self->path);
  g_free(self);
}
