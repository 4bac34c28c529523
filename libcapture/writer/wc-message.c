#include "writer/wc-message.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void wc_complain(const char *format, ...)
{
  char message[PATH_MAX];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  dprintf(STDERR_FILENO, "whyoom: %s\n", message);
}
