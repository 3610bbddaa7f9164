#include "send/bisect.h"

/* After one line was refused for the series limit, larger groups are believed for this long. */
#define FULL_TABLE_TIME MINUTE

/* A server's horizon moves with time, so lines this close to one behind it have passed it too. */
#define HORIZON_MARGIN SECOND

enum {
    /* A reply names one fault. With many, taking them out one by one would resend too much. */
    MAX_CLASS_SPLITS = 3,
    SMALL_PART = 8,
};

/* What tells the two pieces of a split apart, from the coarsest. */
enum split_key {
    BY_MEASUREMENT,
    BY_SERIES,
    BY_FIELDS,
    BY_DAY, /* shards begin on whole days or hours, and each has field types of its own */
    BY_HOUR,
    BY_POSITION,
};

struct bisect_line {
    struct span text; /* with its line end */
    uint32_t series;  /* numbered by first appearance, which keeps neighbours together */
    enum line_fate fate;
    enum line_class class;
};

struct bisect_part {
    size_t first; /* in `order` */
    size_t count;
    size_t size;
    enum split_key made_by;
    unsigned class_splits; /* in a row, among its ancestors */
    bool parked;           /* it failed, and is tried again once the endpoint is seen to work */
};

static struct bisect_line *line_at(const struct bisection *bisection, size_t position)
{
    return &bisection->lines[bisection->order[position]];
}

static struct line parse(const struct bisect_line *line)
{
    struct span text = line->text;
    struct line parsed = {0};

    line_next_spooled(&text, &parsed);
    return parsed;
}

/* The stack of parts */

static void push(struct bisection *bisection, struct bisect_part part)
{
    if (part.count == 0)
        return;
    part.size = 0;
    for (size_t i = 0; i < part.count; i++)
        part.size += line_at(bisection, part.first + i)->text.length;
    bisection->parts =
        xgrow(bisection->parts, bisection->part_count, &bisection->part_capacity, sizeof part);
    bisection->parts[bisection->part_count++] = part;
}

static struct bisect_part remove_current(struct bisection *bisection)
{
    struct bisect_part *slot = &bisection->parts[bisection->current];
    const struct bisect_part part = *slot;

    memmove(slot, slot + 1, (--bisection->part_count - bisection->current) * sizeof part);
    return part;
}

/* Pushes the first `count` lines of a part and the rest, so that the first go first. */
static void push_pieces(struct bisection *bisection, struct bisect_part part, size_t count,
                        enum split_key made_by)
{
    push(bisection,
         (struct bisect_part){part.first + count, part.count - count, .made_by = made_by});
    push(bisection, (struct bisect_part){part.first, count, .made_by = made_by});
}

/* Moves the lines whose key is at most `limit` to the front, keeping their order. Returns how many.
 */
static size_t partition(const struct bisection *bisection, struct bisect_part part,
                        const uint64_t *keys, uint64_t limit)
{
    uint32_t *order = bisection->order + part.first;
    uint32_t *back = xcalloc(part.count, sizeof *back);
    size_t front_count = 0;
    size_t back_count = 0;

    for (size_t i = 0; i < part.count; i++) {
        if (keys[i] <= limit)
            order[front_count++] = order[i];
        else
            back[back_count++] = order[i];
    }
    memcpy(order + front_count, back, back_count * sizeof *back);
    free(back);
    return front_count;
}

/* Splitting by key */

/* A timestamp as an unsigned number of the same order. */
static uint64_t time_key(int64_t timestamp)
{
    return (uint64_t)timestamp ^ (UINT64_C(1) << 63);
}

static uint64_t hash_fields(struct span fields)
{
    uint64_t hash = 0;

    for (struct field field; line_next_field(&fields, &field);)
        hash += span_hash(field.name) * (2 * (uint64_t)field.type + 1);
    return hash;
}

static uint64_t key_of(const struct bisect_line *line, enum split_key key)
{
    switch (key) {
    case BY_MEASUREMENT:
        return span_hash(line_measurement(line->text));
    case BY_SERIES:
        return line->series;
    case BY_FIELDS:
        return hash_fields(parse(line).fields);
    case BY_DAY:
        return time_key(parse(line).timestamp / DAY);
    case BY_HOUR:
        return time_key(parse(line).timestamp / HOUR);
    case BY_POSITION:
        break;
    }
    return 0;
}

static bool all_share(const struct bisection *bisection, struct bisect_part part,
                      enum split_key key)
{
    const uint64_t first = key_of(line_at(bisection, part.first), key);

    for (size_t i = 1; i < part.count; i++)
        if (key_of(line_at(bisection, part.first + i), key) != first)
            return false;
    return true;
}

/* Splits a part whose lines differ in `key` at the middle of the key's range. */
static void split_by_key(struct bisection *bisection, struct bisect_part part, enum split_key key)
{
    uint64_t *keys = xcalloc(part.count, sizeof *keys);
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;

    for (size_t i = 0; i < part.count; i++) {
        keys[i] = key_of(line_at(bisection, part.first + i), key);
        low = MIN(low, keys[i]);
        high = MAX(high, keys[i]);
    }
    push_pieces(bisection, part, partition(bisection, part, keys, low + (high - low) / 2), key);
    free(keys);
}

/* Splits a part of several lines in two, by the first key in which its lines differ. */
static void halve(struct bisection *bisection, struct bisect_part part, enum cause cause)
{
    static const enum split_key USUAL[] = {BY_MEASUREMENT, BY_SERIES, BY_FIELDS, BY_DAY, BY_HOUR};
    static const enum split_key FOR_TYPES[] = {BY_DAY, BY_MEASUREMENT, BY_FIELDS, BY_HOUR,
                                               BY_SERIES};
    const enum split_key *keys = cause == CAUSE_FIELD_TYPE ? FOR_TYPES : USUAL;

    for (size_t i = 0; i < COUNT_OF(USUAL); i++) {
        if ((bisection->ordered && keys[i] == BY_FIELDS) || all_share(bisection, part, keys[i]))
            continue;
        split_by_key(bisection, part, keys[i]);
        return;
    }
    push_pieces(bisection, part, part.count / 2, BY_POSITION);
}

static int compare_keys(const void *left, const void *right)
{
    const uint64_t one = *(const uint64_t *)left;
    const uint64_t other = *(const uint64_t *)right;

    return (one > other) - (one < other);
}

/* Splits off the `count` oldest lines. False if their timestamps do not tell them from the rest. */
static bool split_off_oldest(struct bisection *bisection, struct bisect_part part, size_t count)
{
    uint64_t *keys = xcalloc(part.count, sizeof *keys);
    uint64_t *sorted = xcalloc(part.count, sizeof *sorted);

    for (size_t i = 0; i < part.count; i++)
        keys[i] = sorted[i] = time_key(parse(line_at(bisection, part.first + i)).timestamp);
    qsort(sorted, part.count, sizeof *sorted, compare_keys);
    const size_t oldest = partition(bisection, part, keys, sorted[count - 1]);
    if (oldest < part.count)
        push_pieces(bisection, part, oldest, part.made_by);
    free(sorted);
    free(keys);
    return oldest < part.count;
}

/* Splitting by known fault */

/* When order matters, a series is not taken apart: all of it gets the class of its worst line. */
static void classify(const struct bisection *bisection, struct bisect_part part)
{
    enum line_class *of_series =
        xcalloc(bisection->ordered ? bisection->series_count : 0, sizeof *of_series);

    for (size_t i = 0; i < part.count; i++) {
        struct bisect_line *line = line_at(bisection, part.first + i);
        const struct line parsed = parse(line);
        line->class = known_faults_classify(bisection->faults, &parsed);
        if (bisection->ordered)
            of_series[line->series] = MAX(of_series[line->series], line->class);
    }
    for (size_t i = 0; bisection->ordered && i < part.count; i++) {
        struct bisect_line *line = line_at(bisection, part.first + i);
        line->class = of_series[line->series];
    }
    free(of_series);
}

/* Makes a part of each class, with the healthy lines on top. False if there is only one class. */
static bool split_by_class(struct bisection *bisection, struct bisect_part part)
{
    uint64_t *keys = xcalloc(part.count, sizeof *keys);
    struct bisect_part rest = part;

    classify(bisection, part);
    rest.class_splits++;
    for (enum line_class class = CLASS_COUNT - 1; class > CLASS_HEALTHY; class --) {
        for (size_t i = 0; i < rest.count; i++)
            keys[i] = line_at(bisection, rest.first + i)->class;
        const size_t better = partition(bisection, rest, keys, class - 1);
        if (better == 0)
            break;
        push(bisection,
             (struct bisect_part){rest.first + better, rest.count - better, .made_by = part.made_by,
                                  .class_splits = rest.class_splits});
        rest.count = better;
    }
    if (rest.count < part.count)
        push(bisection, rest);
    free(keys);
    return rest.count < part.count;
}

/* Choosing a part */

void bisect_start(struct bisection *bisection, struct span text)
{
    struct map first_lines = {0}; /* of each series */
    size_t count = 0;

    for (struct span rest = text, line; line_next(&rest, &line);)
        count++;
    bisection->lines = xcalloc(count, sizeof *bisection->lines);
    bisection->order = xcalloc(count, sizeof *bisection->order);
    bisection->line_count = count;
    for (size_t i = 0; i < count; i++) {
        struct bisect_line *line = &bisection->lines[i];
        line_next(&text, &line->text);
        const struct span key = line_series_key(line->text);
        const struct bisect_line *first = map_get(&first_lines, key);
        if (first == NULL)
            map_put(&first_lines, key, line);
        line->series = first != NULL ? first->series : (uint32_t)bisection->series_count++;
        bisection->order[i] = (uint32_t)i;
    }
    map_free(&first_lines, NULL);

    const struct bisect_part all = {.count = count};
    if (bisection->faults->seen_at == 0 || !split_by_class(bisection, all))
        push(bisection, all);
}

/* In order, that is the next part, unless a parked line in front of it can now be settled. */
static bool choose(struct bisection *bisection, bool endpoint_works)
{
    const struct bisect_part *best = NULL;

    for (size_t i = bisection->part_count; i-- > 0;) {
        const struct bisect_part *part = &bisection->parts[i];
        if (part->parked && !endpoint_works)
            continue;
        const bool goes_first =
            best == NULL || (bisection->ordered ? part->parked : part->made_by < best->made_by);
        if (goes_first) {
            best = part;
            bisection->current = i;
        }
    }
    return best != NULL;
}

bool bisect_next(struct bisection *bisection, size_t max_size, bool endpoint_works)
{
    if (!choose(bisection, endpoint_works))
        return false;
    if (bisect_part_size(bisection) <= max_size || bisect_part_points(bisection) == 1)
        return true;

    const struct bisect_part part = remove_current(bisection);
    size_t size = line_at(bisection, part.first)->text.length;
    size_t count = 1;
    while ((size += line_at(bisection, part.first + count)->text.length) <= max_size)
        count++;
    push_pieces(bisection, part, count, part.made_by);
    bisection->current = bisection->part_count - 1;
    return true;
}

size_t bisect_part_size(const struct bisection *bisection)
{
    return bisection->parts[bisection->current].size;
}

size_t bisect_part_points(const struct bisection *bisection)
{
    return bisection->parts[bisection->current].count;
}

void bisect_add_part(const struct bisection *bisection, struct buf *out)
{
    const struct bisect_part *part = &bisection->parts[bisection->current];

    for (size_t i = 0; i < part->count; i++)
        buf_add_span(out, line_at(bisection, part->first + i)->text);
}

/* Learning from a reply */

static void settle_done(struct bisection *bisection, struct bisect_part part,
                        const struct verdict *verdict, const char *reply)
{
    const bool is_news = verdict->dropped == 0 && bisection->faults->seen_at != 0;

    outcome_add_done(bisection->outcome, part.count, verdict, reply);
    for (size_t i = 0; i < part.count; i++) {
        struct bisect_line *line = line_at(bisection, part.first + i);
        line->fate = FATE_COUNTED;
        if (is_news) {
            const struct line parsed = parse(line);
            known_faults_stored(bisection->faults, &parsed);
        }
    }
}

static void settle_lost(struct bisection *bisection, struct bisect_part part, enum loss loss,
                        enum cause cause, const char *reply, int64_t now)
{
    outcome_add_loss(bisection->outcome, loss, cause, part.count, reply);
    for (size_t i = 0; i < part.count; i++) {
        struct bisect_line *line = line_at(bisection, part.first + i);
        const struct line parsed = parse(line);
        line->fate = loss == LOSS_REFUSED ? FATE_QUARANTINE : FATE_COUNTED;
        known_faults_failed(bisection->faults, &parsed, cause, now);
    }
}

/* Whether a partial write shows that each line of the part would be dropped by itself too. */
static bool proves_all_bad(const struct bisection *bisection, struct bisect_part part,
                           const struct verdict *verdict, int64_t now)
{
    if (part.count == 1)
        return true;
    if (verdict->dropped != part.count)
        return false;
    /* Some of these series may still fit, unless a single one did not. */
    if (verdict->cause == CAUSE_SERIES_LIMIT)
        return now < bisection->faults->full_until;
    /* InfluxDB 1 can count a line twice if it is over a tag limit and has a type conflict too. */
    if (verdict->cause == CAUSE_TAG_LIMIT)
        return all_share(bisection, part, BY_MEASUREMENT) && all_share(bisection, part, BY_FIELDS);
    return true;
}

/*
 * The reply proves only that the oldest lines are too old. Trying a later one would prove more, but
 * if that were stored, the lines before it in its series would be out of order, and so lost.
 */
static void learn_horizon(struct bisection *bisection, struct bisect_part part, const char *reply,
                          int64_t now)
{
    uint64_t *keys = xcalloc(part.count, sizeof *keys);
    uint64_t oldest = UINT64_MAX;

    for (size_t i = 0; i < part.count; i++) {
        keys[i] = time_key(parse(line_at(bisection, part.first + i)).timestamp);
        oldest = MIN(oldest, keys[i]);
    }
    const size_t lost =
        partition(bisection, part, keys, MIN(oldest, UINT64_MAX - HORIZON_MARGIN) + HORIZON_MARGIN);
    const struct bisect_part rest = {part.first + lost, part.count - lost, .made_by = part.made_by};

    free(keys);
    part.count = lost;
    settle_lost(bisection, part, LOSS_TOO_OLD, CAUSE_BEFORE_HORIZON, reply, now);
    if (rest.count <= 2 * lost || !split_off_oldest(bisection, rest, rest.count / 2))
        push(bisection, rest);
}

static void learn_partial(struct bisection *bisection, struct bisect_part part,
                          const struct verdict *verdict, const char *reply, int64_t now)
{
    const bool names_oldest =
        verdict->cause == CAUSE_TOO_OLD && verdict->dropped > 0 && verdict->dropped < part.count;

    known_faults_add(bisection->faults, verdict, now);
    if (verdict->cause == CAUSE_SERIES_LIMIT && part.count == 1)
        bisection->faults->full_until = now + FULL_TABLE_TIME;
    if (proves_all_bad(bisection, part, verdict, now)) {
        settle_lost(bisection, part, outcome_loss_for(verdict->cause), verdict->cause, reply, now);
        return;
    }
    if (names_oldest && split_off_oldest(bisection, part, verdict->dropped))
        return;
    if (part.class_splits < MAX_CLASS_SPLITS && split_by_class(bisection, part))
        return;
    halve(bisection, part, verdict->cause);
}

/*
 * While the endpoint has accepted nothing, one line that fails suggests that all would. From then
 * on only small parts are split, to sample some more lines, and each large one is tried once.
 */
static void learn_failure(struct bisection *bisection, struct bisect_part part,
                          const struct verdict *verdict, const char *reply, bool may_refuse,
                          int64_t now)
{
    const bool refused = verdict_refuses(verdict);
    const bool splitting_helps = bisection->ordered || part.parked ||
                                 bisection->outcome->sent > 0 || may_refuse ||
                                 !bisection->single_failed || part.count <= SMALL_PART;

    if (part.count == 1 && refused && may_refuse) {
        settle_lost(bisection, part, LOSS_REFUSED, CAUSE_UNKNOWN, reply, now);
        return;
    }
    if (may_refuse && all_share(bisection, part, BY_SERIES)) {
        const struct line parsed = parse(line_at(bisection, part.first));
        known_faults_failed(bisection->faults, &parsed, CAUSE_UNKNOWN, now);
    }
    if (part.count > 1 && splitting_helps) {
        halve(bisection, part, CAUSE_UNKNOWN);
        return;
    }
    bisection->single_failed = true;
    part.parked = true;
    /* A line that fails without being refused is never quarantined: it stays pending. */
    if (part.count > 1 || refused)
        push(bisection, part);
}

void bisect_learn(struct bisection *bisection, const struct verdict *verdict, const char *reply,
                  bool may_refuse, int64_t now)
{
    const struct bisect_part part = remove_current(bisection);

    if (verdict->action == ACTION_DONE)
        settle_done(bisection, part, verdict, reply);
    else if (verdict->cause == CAUSE_BEFORE_HORIZON)
        learn_horizon(bisection, part, reply, now);
    else if (verdict->action == ACTION_PARTIAL)
        learn_partial(bisection, part, verdict, reply, now);
    else
        learn_failure(bisection, part, verdict, reply, may_refuse, now);
}

enum line_fate bisect_fate(const struct bisection *bisection, size_t index)
{
    return bisection->lines[index].fate;
}

size_t bisect_add_lines(const struct bisection *bisection, enum line_fate fate, struct buf *out)
{
    size_t count = 0;

    for (size_t i = 0; i < bisection->line_count; i++) {
        if (bisection->lines[i].fate == fate) {
            buf_add_span(out, bisection->lines[i].text);
            count++;
        }
    }
    return count;
}

void bisect_free(struct bisection *bisection)
{
    free(bisection->lines);
    free(bisection->order);
    free(bisection->parts);
    *bisection = (struct bisection){0};
}
