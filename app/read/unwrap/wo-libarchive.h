/* libarchive, loaded on first use. It brings a dozen libraries with it, and linking them would add
 * 3 ms to the start of every command. */
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <glib.h>

#define WO_FOR_EACH_ARCHIVE_FUNCTION(X)                                                            \
  X(entry_filetype)                                                                                \
  X(entry_pathname)                                                                                \
  X(error_string)                                                                                  \
  X(filter_bytes)                                                                                  \
  X(read_data_block)                                                                               \
  X(read_free)                                                                                     \
  X(read_new)                                                                                      \
  X(read_next_header)                                                                              \
  X(read_open)                                                                                     \
  X(read_support_filter_bzip2)                                                                     \
  X(read_support_filter_xz)                                                                        \
  X(read_support_filter_zstd)                                                                      \
  X(read_support_format_raw)                                                                       \
  X(read_support_format_tar)                                                                       \
  X(read_support_format_zip_streamable)

#define WO_DECLARE_ARCHIVE_FUNCTION(name) __typeof__(archive_##name) *name;

typedef struct {
  WO_FOR_EACH_ARCHIVE_FUNCTION(WO_DECLARE_ARCHIVE_FUNCTION)
} WoLibarchive;

/* NULL if the system lacks it. */
const WoLibarchive *wo_libarchive_get(void);
