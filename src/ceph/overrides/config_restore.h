/* Undoing the recorded changes of one daemon. Only the restorer does this, because it blocks. */
#pragma once

#include <stdint.h>

/*
 * Restores each setting that no probe holds, and waits for as long as the daemon takes to answer.
 * A setting that is held is checked again for `hold_timeout`, and then left to its holder.
 */
void config_restore(const char *socket, int64_t hold_timeout);
