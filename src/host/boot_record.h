/*
 * Small files in /run for what a collector has learnt about the running kernel. They outlive the
 * agent, but not the boot. They lie below the root, so a snapshot takes those that are read.
 */
#pragma once

#include "host/root.h"

/* A record is read as the kernel's files are, at BOOT_RECORDS "/NAME". */
#define BOOT_RECORDS "run/statspool"

/* Replaces a record atomically. It does nothing to a snapshot, or while one is being taken. */
bool boot_record_write(const struct root *root, const char *name, const char *text,
                       struct error *error);
