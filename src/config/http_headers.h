/* The `headers` setting: further HTTP headers, written as NAME=VALUE. */
#pragma once

#include "config/setting.h"

/*
 * struct strlist of "NAME=VALUE". Spaces or commas separate the items, and a value that holds
 * either is put in quotes. Values are never printed. It has _file and _env twins.
 */
extern const struct setting_type HEADERS_TYPE;

/* Whether the list has a header of this name, in any letter case. */
bool http_headers_have(const struct strlist *headers, const char *name);
