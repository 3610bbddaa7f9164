/* The history files that overlap a range, each given once, while the janitor may be joining them.
 */
#pragma once

#include "base/containers/map.h"
#include "spool/history.h"
#include "spool/queue/queue.h"

struct file_set {
    struct spool spool;
    struct time_range range;
    struct history_list pending; /* the one with the earliest timestamp is last */
    struct map given;            /* by id */
};

/* Lists the files. A spool that does not exist has none. Call file_set_close in any case. */
bool file_set_open(struct file_set *set, const char *spool_dir, struct time_range range,
                   struct error *error);
void file_set_close(struct file_set *set);

/* The remaining file with the earliest timestamp, or NULL. */
const struct history_file *file_set_peek(const struct file_set *set);

/*
 * Removes that file from the set, and replaces `text` with its lines. If the file is gone, the one
 * that replaced it is added to the set. A damaged file is logged.
 */
enum fetch_result file_set_next(struct file_set *set, struct history_file *file, struct buf *text,
                                struct error *error);
