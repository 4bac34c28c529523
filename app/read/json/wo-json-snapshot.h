/* A snapshot dumped as JSON. It fills the same WoParsed as a pickle, so both mean the same. */
#pragma once

#include "read/json/wo-json-splitter.h"
#include "read/snapshot/wo-parsed.h"

/* The parsed file's number for the current key if it is one that a snapshot's root can have, else
 * WO_KEY_NONE. */
WoKey wo_json_find_root_key(const WoJsonSplitter *json, const WoParsed *parsed);

/* Reads the value that starts with the current token, and adds it to the container. If the file
 * ends inside it, the whole events, segments and annotations up to there are added all the same. */
gboolean wo_json_append_value(WoJsonSplitter *json, WoParsed *parsed, WoValue container);
