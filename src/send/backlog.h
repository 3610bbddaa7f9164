/*
 * The policy's view of a queue. A file is waiting, taken by a job, or in the retry queue, where
 * files that fail by themselves hold up no others. It does no input or output.
 */
#pragma once

#include <sys/queue.h>

#include "base/map.h"
#include "spool/batch.h"

/* For a `first_failure` or `first_refusal` that has not happened. */
#define NEVER UINT64_MAX

enum backlog_end {
    END_NEWEST,
    END_OLDEST,
    END_COUNT,
};

/* How many requests the endpoint had accepted when some data first failed, and was first refused.
 */
struct failure_marks {
    uint64_t first_failure;
    uint64_t first_refusal;
};

struct backlog {
    struct batch_list waiting; /* oldest first; those before `first` have been taken */
    size_t first;
    uint64_t waiting_size; /* bytes of text */
    uint64_t points;       /* in the last listing, wherever they are now */
    size_t held;           /* files that have had a turn in the retry queue, and still fail */

    struct map files; /* those that are taken, or have failed */
    TAILQ_HEAD(, backlog_file) retry_queue;
    uint64_t listings;
};

void backlog_init(struct backlog *backlog);
void backlog_free(struct backlog *backlog);

/* Takes a listing of the queue, oldest first, and leaves `listing` empty. */
void backlog_update(struct backlog *backlog, struct batch_list *listing);

/* Has nothing wait until the next listing. */
void backlog_clear_waiting(struct backlog *backlog);

/* The waiting file at one end, or NULL. */
const struct batch *backlog_peek(const struct backlog *backlog, enum backlog_end end);

/* Takes that file, appends it to `files`, and lowers `marks` to its own. */
void backlog_take(struct backlog *backlog, enum backlog_end end, struct batch_list *files,
                  struct failure_marks *marks);

/* Whether the retry queue has a file, and whether its first one has yet to have a turn. */
bool backlog_has_retry(const struct backlog *backlog);
bool backlog_retry_is_new(const struct backlog *backlog);

/* Like backlog_take, for the first file of the retry queue. */
void backlog_take_retry(struct backlog *backlog, struct batch_list *files,
                        struct failure_marks *marks);

/* Forgets a taken file that is no longer in the queue. */
void backlog_forget(struct backlog *backlog, const struct batch *batch);

/* Gives a file back. It waits again from the next listing on. */
void backlog_return(struct backlog *backlog, const struct batch *batch, struct failure_marks marks);

/* Puts a file in the retry queue: at its back if it has had a turn there, else at its front. */
void backlog_defer(struct backlog *backlog, const struct batch *batch, struct failure_marks marks,
                   bool had_turn);
