/* Which of the kernel's messages tell of a fault, of what kind, and what each of them names. */
#pragma once

#include "base/span.h"

enum event_kind {
    EVENT_IO_ERROR,
    EVENT_MEDIUM_ERROR,
    EVENT_TIMEOUT,
    EVENT_RESET,
    EVENT_OFFLINE,
    EVENT_LINK,
    EVENT_ADDED,
    EVENT_REMOVED,
    EVENT_FS_ERROR,
    EVENT_FS_SHUTDOWN,
    EVENT_RAID_FAILURE,
    EVENT_PATH_FAILURE,
    EVENT_NFS_TIMEOUT,
    EVENT_HUNG_TASK,
    EVENT_OOM_KILL,
    EVENT_PCIE_ERROR,
    EVENT_MACHINE_CHECK,
    EVENT_OVERFLOW,
    EVENT_KIND_COUNT,
};

/* The values of the tag `kind`. */
extern const char *const EVENT_KIND_NAMES[EVENT_KIND_COUNT];

/* When a message that matches is an event. */
enum pattern_use {
    USE_ALWAYS,
    USE_WITH_DRIVE,    /* an empty port says the same, and so does one that is being filled */
    USE_ONCE_ATTACHED, /* the same, and every SCSI disk says it while it is being attached */
    USE_NEVER,         /* it is harmless, and would match a later pattern */
    USE_ATTACH_START,  /* it is no event, and only tells that a SCSI disk is being attached */
    USE_ATTACH_END,
};

/*
 * A pattern matches the start of a text. `*` stands for any text and `$` for the end. `%b` is the
 * name of a block device, and `%a` an address, such as 2:0:1:0. Letters directly before either are
 * part of the name. Of several names, the last counts.
 */
struct message_pattern {
    enum event_kind kind;
    const char *text;
    enum pattern_use use;
};

struct message_match {
    const struct message_pattern *pattern;
    struct span block;   /* a device or partition; may be empty */
    struct span address; /* may be empty */
};

/* Finds the first pattern that a message matches. The spans point into `text`. */
bool message_match(struct span text, struct message_match *match);
