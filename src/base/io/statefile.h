/* Checksummed state files. The first line is "# statspool KIND VERSION CRC-32". */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Appends the first line and `body`. */
void statefile_encode(struct buf *out, const char *kind, unsigned version, struct span body);

/* Reduces `text` to its body, if that is intact and of this kind and version. */
bool statefile_decode(struct span *text, const char *kind, unsigned version, struct error *error);
