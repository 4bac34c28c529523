/* What the library has to say to the job's user. */
#pragma once

/* One line on standard error, without stdio's locks. */
__attribute__((format(printf, 1, 2))) void wc_complain(const char *format, ...);
