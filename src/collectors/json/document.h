/* Parsing the JSON that real programs print, within a bound on memory. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/span.h"

/*
 * Parses the documents that follow one another in `text`. Returns an array of them for the caller
 * to free, or NULL. A bare nan or inf becomes null, and a number that is too large for jansson
 * becomes a string, which keeps all of its digits. Text whose parsed form would be too large for
 * its `size_limit` (the setting max_size) is refused before it is parsed.
 */
json_t *json_documents_parse(struct span text, size_t size_limit, struct error *error);
