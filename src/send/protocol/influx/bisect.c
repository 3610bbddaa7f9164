#include "send/protocol/influx/bisect.h"

#include "line/group.h"

/* After one line was refused for the series limit, larger groups are believed for this long. */
#define FULL_TABLE_TIME MINUTE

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
    enum line_class class;

    /* Indexes of lines in its chain. Each is its own if there is no such line. */
    uint32_t head;
    uint32_t previous;
    uint32_t next;
    bool may_be_passed; /* the rest of its chain need not wait for it */
};

struct bisect_part {
    size_t first; /* in `order` */
    size_t count;
    size_t size;
    enum split_key made_by;
    unsigned class_splits; /* in a row, among its ancestors */
    bool parked;           /* it failed, and is tried again once the endpoint is seen to work */
};

struct bisection {
    struct search search;
    struct known_faults *faults;
    struct outcome *outcome;
    enum line_order order;

    struct bisect_line *lines; /* in their first order */
    uint32_t *positions;       /* indexes into `lines`, by chain. A part is a range of these */
    struct bisect_part *parts; /* a stack */
    size_t part_count;
    size_t part_capacity;
    size_t current;     /* the part that was chosen */
    bool single_failed; /* a request of one line has failed */
};

static struct bisect_line *line_at(const struct bisection *bisection, size_t position)
{
    return &bisection->lines[bisection->positions[position]];
}

/* The line that stands for its whole chain in a split. */
static struct bisect_line *head_at(const struct bisection *bisection, size_t position)
{
    return &bisection->lines[line_at(bisection, position)->head];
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

/*
 * Pushes the first `count` lines of a part and the rest, so that the first go first. The end of a
 * chain that is cut becomes a part of its own, since it may have to wait and the others need not.
 */
static void push_pieces(struct bisection *bisection, struct bisect_part part, size_t count,
                        enum split_key made_by)
{
    const size_t cut = part.first + count;
    const size_t end = part.first + part.count;
    size_t chain_end = cut;

    while (chain_end < end && head_at(bisection, chain_end) == head_at(bisection, cut - 1))
        chain_end++;
    push(bisection, (struct bisect_part){chain_end, end - chain_end, .made_by = made_by});
    push(bisection, (struct bisect_part){cut, chain_end - cut, .made_by = made_by});
    push(bisection, (struct bisect_part){part.first, count, .made_by = made_by});
}

/* Moves the lines whose key is at most `limit` to the front, keeping their order. Returns how many.
 */
static size_t partition(const struct bisection *bisection, struct bisect_part part,
                        const uint64_t *keys, uint64_t limit)
{
    uint32_t *order = bisection->positions + part.first;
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
    const uint64_t first = key_of(head_at(bisection, part.first), key);

    for (size_t i = 1; i < part.count; i++)
        if (key_of(head_at(bisection, part.first + i), key) != first)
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
        keys[i] = key_of(head_at(bisection, part.first + i), key);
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
        if (all_share(bisection, part, keys[i]))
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
        keys[i] = sorted[i] = time_key(parse(head_at(bisection, part.first + i)).timestamp);
    qsort(sorted, part.count, sizeof *sorted, compare_keys);
    const size_t oldest = partition(bisection, part, keys, sorted[count - 1]);
    if (oldest < part.count)
        push_pieces(bisection, part, oldest, part.made_by);
    free(sorted);
    free(keys);
    return oldest < part.count;
}

/* Splitting by known fault */

/* The head of each chain gets the class of its worst line. */
static void classify(const struct bisection *bisection, struct bisect_part part)
{
    for (size_t i = 0; i < part.count; i++)
        head_at(bisection, part.first + i)->class = CLASS_HEALTHY;
    for (size_t i = 0; i < part.count; i++) {
        const struct line parsed = parse(line_at(bisection, part.first + i));
        const enum line_class class = known_faults_classify(bisection->faults, &parsed);
        struct bisect_line *head = head_at(bisection, part.first + i);
        head->class = MAX(head->class, class);
    }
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
            keys[i] = head_at(bisection, rest.first + i)->class;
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

static bool must_wait(const struct bisection *bisection, const struct bisect_part *part)
{
    const uint32_t first = bisection->positions[part->first];
    const uint32_t previous = bisection->lines[first].previous;

    return previous != first && outcome_fate(bisection->outcome, previous) == FATE_PENDING &&
           !bisection->lines[previous].may_be_passed;
}

/*
 * Where whole series wait in line, any error ends the search, so it settles what it has begun: the
 * top part goes next, unless a parked line can now be settled.
 */
static bool goes_before(const struct bisection *bisection, const struct bisect_part *part,
                        const struct bisect_part *higher)
{
    return bisection->order == KEEP_SERIES_ORDER ? part->parked : part->made_by < higher->made_by;
}

static bool choose(struct bisection *bisection, bool endpoint_works)
{
    const struct bisect_part *best = NULL;

    for (size_t i = bisection->part_count; i-- > 0;) {
        const struct bisect_part *part = &bisection->parts[i];
        if ((best == NULL || goes_before(bisection, part, best)) &&
            (!part->parked || endpoint_works) && !must_wait(bisection, part)) {
            best = part;
            bisection->current = i;
        }
    }
    return best != NULL;
}

static void cut_to_size(struct bisection *bisection, size_t max_size)
{
    const struct bisect_part part = remove_current(bisection);
    size_t size = line_at(bisection, part.first)->text.length;
    size_t count = 1;

    while ((size += line_at(bisection, part.first + count)->text.length) <= max_size)
        count++;
    push_pieces(bisection, part, count, part.made_by);
    bisection->current = bisection->part_count - 1;
}

static enum search_step next(struct search *search, const struct search_context *context)
{
    struct bisection *bisection = CONTAINER_OF(search, struct bisection, search);

    if (!choose(bisection, context->endpoint_works))
        return SEARCH_OVER;
    const struct bisect_part *part = &bisection->parts[bisection->current];
    if (part->size > context->max_size && part->count > 1)
        cut_to_size(bisection, context->max_size);
    part = &bisection->parts[bisection->current];
    search->request_size = part->size;
    search->is_divisible = part->count > 1;
    return SEARCH_SEND;
}

size_t bisect_add_request(const struct search *search, struct buf *out)
{
    const struct bisection *bisection = CONTAINER_OF(search, const struct bisection, search);
    const struct bisect_part *part = &bisection->parts[bisection->current];

    for (size_t i = 0; i < part->count; i++)
        buf_add_span(out, line_at(bisection, part->first + i)->text);
    return part->count;
}

/* Learning from a reply */

static void settle_stored(struct bisection *bisection, size_t position)
{
    outcome_set(bisection->outcome, bisection->positions[position], FATE_SENT);
    if (bisection->faults->seen_at != 0) {
        const struct line parsed = parse(line_at(bisection, position));
        known_faults_stored(bisection->faults, &parsed);
    }
}

static void settle_lost(struct bisection *bisection, struct bisect_part part, enum fate fate,
                        enum cause cause, const char *reply, int64_t now)
{
    outcome_explain(bisection->outcome, fate, reply);
    for (size_t position = part.first; position < part.first + part.count; position++) {
        const struct line parsed = parse(line_at(bisection, position));
        outcome_set(bisection->outcome, bisection->positions[position], fate);
        known_faults_failed(bisection->faults, &parsed, cause, now);
    }
}

/* For a reply that stores all but the lines that it lists, if any. */
static void settle_as_listed(struct bisection *bisection, struct bisect_part part,
                             const struct verdict *verdict, const char *reply)
{
    const struct dropped_line *listed = verdict->listed;
    size_t next_listed = 0;

    for (size_t i = 0; i < part.count; i++) {
        if (listed == NULL || next_listed == verdict->dropped || listed[next_listed].index != i) {
            settle_stored(bisection, part.first + i);
            continue;
        }
        const enum fate fate = fate_of_dropped(listed[next_listed++].cause);
        outcome_set(bisection->outcome, bisection->positions[part.first + i], fate);
        outcome_explain(bisection->outcome, fate, reply);
    }
}

static bool lines_are_alike(const struct bisection *bisection, struct bisect_part part)
{
    const struct bisect_line *first = line_at(bisection, part.first);

    for (size_t i = 1; i < part.count; i++) {
        const struct bisect_line *line = line_at(bisection, part.first + i);
        if (key_of(line, BY_MEASUREMENT) != key_of(first, BY_MEASUREMENT) ||
            key_of(line, BY_FIELDS) != key_of(first, BY_FIELDS))
            return false;
    }
    return true;
}

/* Whether a partial write shows that each line of the part would be dropped by itself too. */
static bool proves_all_bad(const struct bisection *bisection, struct bisect_part part,
                           const struct verdict *verdict, int64_t now)
{
    if (part.count == 1)
        return verdict->dropped > 0;
    if (verdict->dropped != part.count)
        return false;
    /* Some of these series may still fit, unless a single one did not. */
    if (verdict->cause == CAUSE_SERIES_LIMIT)
        return now < bisection->faults->full_until;
    /* InfluxDB 1 can count a line twice if it is over a tag limit and has a type conflict too. */
    return verdict->cause != CAUSE_TAG_LIMIT || lines_are_alike(bisection, part);
}

static void narrow_partial(struct bisection *bisection, struct bisect_part part,
                           const struct verdict *verdict)
{
    const bool names_oldest =
        verdict->cause == CAUSE_TOO_OLD && verdict->dropped > 0 && verdict->dropped < part.count;

    if (names_oldest && split_off_oldest(bisection, part, verdict->dropped))
        return;
    if (part.class_splits < MAX_CLASS_SPLITS && split_by_class(bisection, part))
        return;
    halve(bisection, part, verdict->cause);
}

/*
 * While the endpoint has accepted nothing, one line that fails suggests that all would. From then
 * on only measurements and small parts are split, to sample some more lines, and each large part is
 * tried once. But a series in order has only its next line to sample.
 */
static void learn_failure(struct bisection *bisection, struct bisect_part part,
                          const struct verdict *verdict, const char *reply,
                          const struct search_context *context)
{
    const bool refused = !verdict_is_error(verdict);
    const bool may_refuse = refused && context->may_refuse;
    const bool splitting_helps = bisection->order == KEEP_SERIES_ORDER || part.parked ||
                                 bisection->outcome->tally.of[FATE_SENT] > 0 || may_refuse ||
                                 !bisection->single_failed || part.count <= SMALL_PART ||
                                 !all_share(bisection, part, BY_MEASUREMENT);

    if (part.count == 1 && may_refuse) {
        settle_lost(bisection, part, FATE_REFUSED, CAUSE_UNKNOWN, reply, context->now.mono);
        return;
    }
    if (may_refuse && all_share(bisection, part, BY_SERIES)) {
        const struct line parsed = parse(line_at(bisection, part.first));
        known_faults_failed(bisection->faults, &parsed, CAUSE_UNKNOWN, context->now.mono);
    }
    if (part.count > 1 && splitting_helps) {
        halve(bisection, part, CAUSE_UNKNOWN);
        return;
    }
    bisection->single_failed = true;
    part.parked = true;
    /* Only the later lines of its series may be there to show that the endpoint takes any. */
    line_at(bisection, part.first)->may_be_passed = bisection->order == KEEP_SERIES_ORDER;
    /* A line that fails without being refused is never quarantined: it stays pending. */
    if (part.count > 1 || refused)
        push(bisection, part);
}

static void learn(struct search *search, const struct verdict *verdict, const char *reply,
                  const struct search_context *context)
{
    struct bisection *bisection = CONTAINER_OF(search, struct bisection, search);
    const struct bisect_part part = remove_current(bisection);
    const bool is_partial = verdict->action == ACTION_PARTIAL;
    const int64_t now = context->now.mono;

    if (is_partial && verdict->cause == CAUSE_SERIES_LIMIT && part.count == 1)
        bisection->faults->full_until = now + FULL_TABLE_TIME;
    if (verdict->action == ACTION_DONE || verdict->listed != NULL)
        settle_as_listed(bisection, part, verdict, reply);
    else if (verdict->action == ACTION_DROPPED ||
             (is_partial && proves_all_bad(bisection, part, verdict, now)))
        settle_lost(bisection, part, fate_of_dropped(verdict->cause), verdict->cause, reply, now);
    else if (is_partial && part.count > 1)
        narrow_partial(bisection, part, verdict);
    else
        learn_failure(bisection, part, verdict, reply, context);
}

/* Starting and ending */

static void free_bisection(struct search *search)
{
    struct bisection *bisection = CONTAINER_OF(search, struct bisection, search);

    free(bisection->lines);
    free(bisection->positions);
    free(bisection->parts);
    free(bisection);
}

/* `first_lines` has the first line of each series. */
static void number_series(struct bisection *bisection, struct bisect_line *line,
                          struct map *first_lines)
{
    const struct span key = line_series_key(line->text);
    const struct bisect_line *first = map_get(first_lines, key);

    if (first == NULL)
        map_put(first_lines, key, line);
    line->series = first != NULL ? first->series : (uint32_t)bisection->search.series_count++;
}

/* `heads` has the first line of each chain, and `tails` the last line for each such head. */
static void add_to_chain(struct bisection *bisection, uint32_t index, struct map *heads,
                         uint32_t *tails)
{
    struct bisect_line *line = &bisection->lines[index];
    const uint64_t hash = bisection->order == KEEP_SERIES_ORDER ? line_series_hash(line->text)
                                                                : line_point_hash(line->text);
    const struct span key = {(const char *)&hash, sizeof hash};
    const struct bisect_line *head = map_get(heads, key);

    if (head == NULL) {
        map_put(heads, key, line);
    } else {
        line->head = head->head;
        line->previous = tails[line->head];
        bisection->lines[line->previous].next = index;
    }
    tails[line->head] = index;
}

static void read_lines(struct bisection *bisection, struct span text)
{
    const size_t count = bisection->outcome->line_count;
    uint32_t *tails = xcalloc(count, sizeof *tails);
    struct map first_lines = {0};
    struct map heads = {0};

    for (uint32_t i = 0; i < count; i++) {
        struct bisect_line *line = &bisection->lines[i];
        *line = (struct bisect_line){span_of(""), .head = i, .previous = i, .next = i};
        line_next(&text, &line->text);
        number_series(bisection, line, &first_lines);
        if (bisection->order != KEEP_NO_ORDER)
            add_to_chain(bisection, i, &heads, tails);
    }
    map_free(&heads, NULL);
    map_free(&first_lines, NULL);
    free(tails);
}

/* Returns how many lines there are to send. A chain is held whole or not at all. */
static size_t place_chains(struct bisection *bisection)
{
    size_t count = 0;

    for (uint32_t head = 0; head < bisection->outcome->line_count; head++) {
        if (bisection->lines[head].head != head ||
            outcome_fate(bisection->outcome, head) == FATE_HELD)
            continue;
        uint32_t index = head;
        for (; bisection->lines[index].next != index; index = bisection->lines[index].next)
            bisection->positions[count++] = index;
        bisection->positions[count++] = index;
    }
    return count;
}

struct search *bisect_start(struct known_faults *faults, const struct search_input *input)
{
    struct bisection *bisection = xcalloc(1, sizeof *bisection);

    *bisection = (struct bisection){
        .search = {next, learn, free_bisection},
        .faults = faults,
        .outcome = input->outcome,
        .order = input->order,
        .lines = xcalloc(input->outcome->line_count, sizeof *bisection->lines),
        .positions = xcalloc(input->outcome->line_count, sizeof *bisection->positions),
    };
    read_lines(bisection, input->text);

    const struct bisect_part all = {.count = place_chains(bisection)};
    if (faults->seen_at == 0 || !split_by_class(bisection, all))
        push(bisection, all);
    return &bisection->search;
}
