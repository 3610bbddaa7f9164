/*
 * The policy's view of a queue. A file is waiting, taken by a job, or in the retry queue, where
 * files that fail by themselves hold up no others. It does no input or output.
 */
#pragma once

#include <sys/queue.h>

#include "base/containers/map.h"
#include "spool/batch.h"

/* For a `first_failure` or `first_refusal` that has not happened. */
#define NEVER UINT64_MAX

/* Where a job takes its files from. */
enum lane {
    LANE_NEWEST,   /* the newest of the files that may go in any order */
    LANE_OLDEST,   /* the oldest of those */
    LANE_SEQUENCE, /* the oldest of the files that must go in order */
    LANE_RETRY,    /* the front of the retry queue */
    LANE_COUNT,
};

/* How many requests the endpoint had accepted when some data first failed, and was first refused.
 */
struct failure_marks {
    uint64_t first_failure;
    uint64_t first_refusal;
};

/* The files of a queue, oldest first. */
struct queue_listing {
    struct batch_list files;
    size_t gapless; /* no file is missing among the first so many; a later one may have one before
                       it */
};

/* Hashes of points, from line_point_hash. A zeroed one is empty. */
struct point_set {
    uint64_t *hashes;
    size_t count;
    size_t capacity;
};

struct waiting_files {
    struct batch_list files; /* oldest first; those before `first` have been taken */
    size_t first;
    uint64_t size; /* bytes of text */
};

struct worklist {
    bool all_in_sequence;
    struct waiting_files any_order;
    struct waiting_files sequence;
    uint64_t points;    /* in the last listing, wherever they are now */
    size_t held;        /* files that have had a turn in the retry queue, and still fail */
    size_t held_points; /* that files in sequence have taken with them to the retry queue */

    struct map files; /* those that are taken, or have failed */
    TAILQ_HEAD(, worklist_file) retry_queue;
    uint64_t listings;
};

/* With `all_in_sequence` every file goes in order, and otherwise those that batch_is_in_sequence.
 */
void worklist_init(struct worklist *worklist, bool all_in_sequence);
void worklist_free(struct worklist *worklist);

/* Takes a new listing of the queue. */
void worklist_update(struct worklist *worklist, const struct queue_listing *listing);

/* Has nothing wait until the next listing. */
void worklist_clear_waiting(struct worklist *worklist);

/* Whether any file waits outside the retry queue. */
bool worklist_has_waiting(const struct worklist *worklist);

/* The next file of a lane, or NULL. */
const struct batch *worklist_peek(const struct worklist *worklist, enum lane lane);

/* Takes that file, appends it to `files`, and lowers `marks` to its own. */
void worklist_take(struct worklist *worklist, enum lane lane, struct batch_list *files,
                   struct failure_marks *marks);

/* Whether the first file of the retry queue has yet to have a turn. */
bool worklist_retry_is_new(const struct worklist *worklist);

/* Forgets a taken file that is no longer in the queue. */
void worklist_forget(struct worklist *worklist, const struct batch *batch);

/* Gives a file back. It waits again from the next listing on. */
void worklist_return(struct worklist *worklist, const struct batch *batch,
                     struct failure_marks marks);

/*
 * Puts a file in the retry queue: at its back if it has had a turn there, else at its front. It
 * takes `points`: those of the file that no later file may overwrite meanwhile.
 */
void worklist_defer(struct worklist *worklist, const struct batch *batch,
                    struct failure_marks marks, bool had_turn, struct point_set points);

/* The points that files older than `batch` have in the retry queue. Free it with point_set_free. */
struct point_set worklist_points_before(struct worklist *worklist, const struct batch *batch);

void point_set_add(struct point_set *set, uint64_t hash);

/* For a set that worklist_points_before has made. */
bool point_set_has(const struct point_set *set, uint64_t hash);
void point_set_free(struct point_set *set);
