#include "read/code/wo-local-file.h"

#include "base/wo-text.h"

#include <fcntl.h>
#include <gio/gunixinputstream.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char *const python_suffixes[] = {".py", ".pyw", NULL};
static const char *const native_suffixes[] = {".c",   ".cc", ".cpp", ".cxx", ".h",
                                              ".hpp", ".cu", ".cuh", NULL};

static gboolean is_readable_kind(const struct stat *status)
{
  return S_ISREG(status->st_mode) && status->st_size > 0 &&
         status->st_size <= WO_MAX_LOCAL_FILE_MIB * WO_MIB;
}

/* Looks before opening, since opening a device can act on it, and again after. */
static char *read_text(const char *path, struct stat *status)
{
  if (stat(path, status) != 0 || !is_readable_kind(status))
    return NULL;
  int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);
  if (fd < 0)
    return NULL;
  g_autoptr(GInputStream) stream = g_unix_input_stream_new(fd, TRUE);
  if (fstat(fd, status) != 0 || !is_readable_kind(status))
    return NULL;

  gsize size = (gsize)status->st_size;
  g_autofree char *bytes = g_malloc(size);
  if (!g_input_stream_read_all(stream, bytes, size, &size, NULL, NULL) ||
      memchr(bytes, '\0', size) != NULL)
    return NULL;
  return g_utf8_make_valid(bytes, (gssize)size);
}

static gboolean is_python_script(const char *text)
{
  return g_str_has_prefix(text, "#!") &&
         g_strstr_len(text, (gssize)strcspn(text, "\n"), "python") != NULL;
}

/* Python takes any of the three kinds of line end. */
static GStrv split_lines(const char *text)
{
  GPtrArray *lines = g_ptr_array_new();
  const char *next = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
  while (*next != '\0') {
    const char *end = next;
    while (*end != '\0' && *end != '\n' && *end != '\r')
      end++;
    g_ptr_array_add(lines, g_strndup(next, (gsize)(end - next)));
    next = end[0] == '\r' && end[1] == '\n' ? end + 2 : end + (*end != '\0');
  }
  g_ptr_array_add(lines, NULL);
  return (GStrv)g_ptr_array_free(lines, FALSE);
}

WoLocalFile *wo_local_file_read(const char *path)
{
  g_autofree char *target = realpath(path, NULL);
  if (target == NULL)
    return NULL;
  const char *suffix = strrchr(wo_text_basename(target), '.');
  gboolean is_native = suffix != NULL && g_strv_contains(native_suffixes, suffix);
  if (suffix != NULL && !is_native && !g_strv_contains(python_suffixes, suffix))
    return NULL;

  struct stat status;
  g_autofree char *text = read_text(target, &status);
  if (text == NULL || (suffix == NULL && !is_python_script(text)))
    return NULL;
  WoLocalFile *self = g_new0(WoLocalFile, 1);
  self->lines = split_lines(text);
  self->n_lines = g_strv_length(self->lines);
  self->size = (gsize)status.st_size;
  self->modified_us = CLAMP(status.st_mtime, 0, G_MAXINT64 / G_USEC_PER_SEC) * G_USEC_PER_SEC;
  self->is_python = !is_native;
  return self;
}

void wo_local_file_free(WoLocalFile *self)
{
  g_strfreev(self->lines);
  g_free(self);
}
