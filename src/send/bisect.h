/*
 * Sending some lines in parts until the fate of each is proved. It does no input or output.
 *
 * Three replies are proof. A part that is accepted is stored. A partial write that drops as many
 * lines as the part has, has dropped them all. A single line that is refused while the endpoint
 * accepts other data is at fault itself. Any other failure proves nothing, so the part is split and
 * its pieces are sent again. Lines that were already stored are then stored again, which is
 * harmless.
 *
 * A part is split where its bad lines are likely to come away in one piece: first by the known
 * faults, then by measurement, series, set of fields, time, and last in the middle. The coarser
 * splits are tried first, so a healthy measurement does not wait for the search in a bad one.
 *
 * If `ordered` is set, the lines of a series stay in order. Only a single refused line is passed.
 */
#pragma once

#include "send/known_faults.h"
#include "send/outcome.h"

enum line_fate {
    FATE_PENDING,
    FATE_COUNTED, /* as sent or as dropped */
    FATE_QUARANTINE,
};

struct bisection {
    /* Set by the caller, in a zeroed one. What they point to must outlive it. */
    struct known_faults *faults;
    struct outcome *outcome;
    bool ordered;

    struct bisect_line *lines; /* in their first order */
    uint32_t *order;           /* indexes into `lines`. A part is a range of these */
    size_t line_count;
    size_t series_count;
    struct bisect_part *parts; /* a stack */
    size_t part_count;
    size_t part_capacity;
    size_t current;     /* the part that bisect_next chose */
    bool single_failed; /* a request of one line has failed */
};

/* Starts on spooled lines, which must outlive the bisection. */
void bisect_start(struct bisection *bisection, struct span text);

/*
 * Chooses the part to send: one line, or at most `max_size` bytes. `endpoint_works` says whether
 * the endpoint has accepted data since these lines first failed. False if nothing is worth sending.
 */
bool bisect_next(struct bisection *bisection, size_t max_size, bool endpoint_works);

/* The chosen part's size in bytes and in lines, and its text. */
size_t bisect_part_size(const struct bisection *bisection);
size_t bisect_part_points(const struct bisection *bisection);
void bisect_add_part(const struct bisection *bisection, struct buf *out);

/*
 * Applies the verdict on the chosen part: ACTION_DONE, ACTION_PARTIAL, ACTION_SPLIT, ACTION_SHRINK
 * or ACTION_RETRY. `may_refuse` says whether a refusal of one line is proof. `now` is monotonic.
 */
void bisect_learn(struct bisection *bisection, const struct verdict *verdict, const char *reply,
                  bool may_refuse, int64_t now);

/* The fate of a line, by its place in the text. */
enum line_fate bisect_fate(const struct bisection *bisection, size_t index);

/* Appends the lines that have one fate, in their first order. Returns how many there are. */
size_t bisect_add_lines(const struct bisection *bisection, enum line_fate fate, struct buf *out);

/* Frees the memory and leaves it zeroed. */
void bisect_free(struct bisection *bisection);
