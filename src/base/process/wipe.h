/*
 * Keeping stray copies of secrets out of a process that forks without exec.
 *
 * While settings are read, a password is copied by our code, by the C library and by libcurl's URL
 * parser. Copies stay behind in freed memory, on the stack and in registers, and every child would
 * inherit them. So the supervisor wipes memory as it is freed, whoever frees it, and reads settings
 * on a thread whose stack and registers are then discarded. That leaves one copy of each secret, in
 * the settings, which a child frees unless it is its own.
 */
#pragma once

#include "base/error.h"

/* Whether free and realloc wipe what they release, from now on. Call it with no other thread. */
void wipe_freed_memory(bool enabled);

/* Calls `work` on a temporary thread, and waits for it. False if the thread cannot be started. */
bool wipe_after(void (*work)(void *context), void *context, struct error *error);
