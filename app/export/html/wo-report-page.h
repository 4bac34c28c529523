/* Puts the files of data/report and the report's data together into one page. */
#pragma once

#include <glib.h>

/* `plain_text` is for readers without JavaScript. */
GString *wo_report_assemble(const char *json, const char *plain_text);
