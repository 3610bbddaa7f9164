#include "send/protocol/prometheus/append_search.h"

#include "base/codec/snappy_block.h"
#include "send/protocol/prometheus/inquiry.h"

/* In milliseconds. Prometheus 3 and Cortex allow as much. An older Prometheus would store a sample
 * from further ahead, and then refuse the present. */
#define FUTURE_LIMIT (10 * MINUTE / MILLISECOND)
#define FROM_THE_FUTURE                                                                           \
    "these points are over 10 minutes ahead of the server's clock, and would make it refuse the " \
    "present: check the clocks and the precision of the timestamps"

/* The jobs of one replay share their spot checks. */
#define SPOT_CHECK_TIME MINUTE

#define FIRST_STRIDE (SECOND / MILLISECOND)

enum {
    /* Refused samples in a row, for no known cause, after which their whole metric is at fault. */
    MAX_STRIKES = 3,
    /* Of a job, while the server seems to refuse everything. */
    MAX_BLIND_REFUSALS = 16,
    /* Of a job, to tell which series a server that stores in part has newer samples of. */
    MAX_ORDER_REFUSALS = 32,
    /* Series of a replay that are tried alone, before the server is taken to have had them all. */
    SPOT_CHECKS = 4,
    /* Bad series in a row, of one metric, after which only some of those that follow are tried. */
    BAD_STRETCH = 12,
};

enum question {
    ASK_NOTHING, /* the request has the samples of the top part */
    ASK_TIME,    /* an empty request, for the server's clock */
    ASK_HORIZON,
    ASK_CONTROL,
    ASK_INQUIRY, /* that of the top part */
};

enum ahead_state {
    AHEAD_NONE,
    AHEAD_ENCODED, /* the part below the top one */
    AHEAD_DUE,     /* the top one was accepted, so that part is next */
};

struct append_search {
    struct search search;
    struct protocol_session *session;
    struct store_memory *memory;
    struct sample_set set;
    struct slice everything;
    struct round round;
    struct parts parts;

    bool has_started;
    bool has_retested; /* a refused series has been tried, so the others need not be */
    struct control control;
    unsigned blind_refusals;
    unsigned order_refusals;
    bool stores_in_part; /* by its last refusal */
    unsigned spot_checks;
    bool lacks_repeats; /* it has taken a sample that it was sent before, so it has lost data */

    /* The series that were last found bad, with none taken between them. */
    struct {
        const struct metric_name *name;
        size_t series;
        size_t runs;
    } stretch;

    enum question question;
    int64_t question_time;
    size_t max_size;
    enum ahead_state ahead_state;
    struct buf ahead;
};

static struct append_search *self_of(struct search *search)
{
    return CONTAINER_OF(search, struct append_search, search);
}

/* Choosing a request */

static enum search_step ask(struct append_search *self, enum question question, int64_t time)
{
    self->question = question;
    self->question_time = time;
    self->ahead_state = AHEAD_NONE;
    self->search.request_size = 0;
    self->search.is_divisible = false;
    return SEARCH_SEND;
}

/* The latest time that leaves the endpoint's other queue at most `lead` behind. */
static int64_t latest_beside_partner(const struct append_search *self, int64_t lead)
{
    const struct protocol_session *partner = self->session->partner;

    return partner != NULL ? MIN(partner->frontier, INT64_MAX - lead) + lead : INT64_MAX;
}

static int64_t latest_marker(const struct append_search *self, struct instant now)
{
    return MIN(store_time(self->memory, now), latest_beside_partner(self, 2 * MAX_LEAD));
}

/* Drops what is behind the horizon. Returns whether a marker must be sent to know more. */
static bool follow_horizon(struct append_search *self, const struct search_context *context,
                           int64_t *marker)
{
    struct horizon *horizon = &self->memory->horizon;

    if (!horizon_is_known(horizon, context->now.mono) ||
        slice_oldest(&self->set, self->everything) >= horizon->inside)
        return false;
    const struct marker_limits limits = {
        store_newest(self->memory), latest_marker(self, context->now),
        store_time(self->memory, context->now), context->more_follows};

    self->ahead_state = AHEAD_NONE;
    settle_old(self->memory, &self->set, false);
    const enum horizon_step step =
        horizon_next(horizon, &self->set, self->everything, limits, context->now.mono, marker);
    if (step == HORIZON_CONCEDE)
        settle_old(self->memory, &self->set, self->stores_in_part);
    return step == HORIZON_ASK;
}

static enum search_step start_round(struct append_search *self,
                                    const struct search_context *context)
{
    if (self->has_retested)
        settle_refused(self->memory, &self->set, context->now.mono);
    const struct round_limits limits = {slice_oldest(&self->set, self->everything),
                                        latest_beside_partner(self, MAX_LEAD), context->max_size,
                                        context->now.mono};

    if (limits.oldest == INT64_MAX || self->control.state == CONTROL_FAILED)
        return SEARCH_OVER;
    self->session->frontier = limits.oldest;
    if (limits.oldest > limits.latest)
        return SEARCH_WAIT;
    round_plan(&self->round, &self->set, limits);
    parts_push(&self->parts,
               (struct part){{self->round.runs, self->round.count, INT64_MAX},
                             self->round.kind,
                             self->round.kind == RUN_STEADY ? SELECT_ALL : SELECT_FIRST});
    return SEARCH_SEND;
}

static enum search_step send_top(struct append_search *self)
{
    if (self->ahead_state != AHEAD_DUE) {
        self->ahead_state = AHEAD_NONE;
        parts_fit(&self->parts, self->max_size);
    }
    self->question = ASK_NOTHING;
    self->search.request_size =
        part_size(&self->set, parts_top(&self->parts), &self->search.is_divisible);
    return SEARCH_SEND;
}

static enum search_step next(struct search *search, const struct search_context *context)
{
    struct append_search *self = self_of(search);
    int64_t time = 0;

    self->max_size = context->max_size;
    if (!self->has_started)
        self->session->frontier = slice_oldest(&self->set, self->everything);
    if (!self->memory->has_answered)
        return ask(self, ASK_TIME, 0);
    if (!self->has_started)
        settle_future(&self->set, store_time(self->memory, context->now) + FUTURE_LIMIT,
                      FROM_THE_FUTURE);
    self->has_started = true;
    if (self->blind_refusals >= MAX_BLIND_REFUSALS && self->control.state == CONTROL_FAILED)
        return SEARCH_OVER;
    if (control_next(&self->control, &time))
        return ask(self, ASK_CONTROL, time);
    if (follow_horizon(self, context, &time))
        return ask(self, ASK_HORIZON, time);

    const enum search_step step =
        parts_top(&self->parts) == NULL ? start_round(self, context) : SEARCH_SEND;
    if (step != SEARCH_SEND)
        return step;
    const struct part *part = parts_top(&self->parts);
    if (part->inquiry == INQUIRY_NONE)
        return send_top(self);
    if (part->inquiry == INQUIRY_CUT)
        return ask(self, ASK_INQUIRY, inquiry_next_cut(&self->set, part));
    const size_t spot = (part->slice.count - 1) * self->spot_checks / (SPOT_CHECKS - 1);
    return ask(self, ASK_INQUIRY,
               (int64_t)(part->inquiry == INQUIRY_SPOT ? spot : part->slice.count - 1));
}

/* Encoding it */

static void encode_request(struct append_search *self, struct buf *out)
{
    const struct part *part = parts_top(&self->parts);
    struct buf message = {0};

    if (self->question == ASK_NOTHING)
        inquiry_add_samples(&self->set, part, &message);
    else if (self->question == ASK_INQUIRY)
        inquiry_encode(&self->set, part, self->question_time, &message);
    else if (self->question != ASK_TIME)
        inquiry_add_marker(&message, self->question_time);
    snappy_block_compress(buf_span(&message), out);
    buf_free(&message);
}

void append_search_encode(struct search *search, struct buf *out)
{
    struct append_search *self = self_of(search);

    if (self->question == ASK_NOTHING)
        store_note_request(self->memory, &self->set, parts_top(&self->parts));
    if (self->ahead_state == AHEAD_DUE) {
        *out = self->ahead;
        self->ahead = (struct buf){0};
    } else {
        encode_request(self, out);
    }
    self->ahead_state = AHEAD_NONE;
}

bool append_search_encode_ahead(struct search *search)
{
    struct append_search *self = self_of(search);
    struct parts *parts = &self->parts;

    if (self->question != ASK_NOTHING || parts->items[parts->count - 1].selection != SELECT_ALL)
        return true;
    const struct part out = parts->items[--parts->count];
    const struct part *following = parts_top(parts);
    const bool is_last = following == NULL;

    /* A part that goes on with the same metrics is not known until this one is settled. */
    if (!is_last && following->selection == SELECT_ALL && following->inquiry == INQUIRY_NONE &&
        following->slice.runs >= out.slice.runs + out.slice.count) {
        parts_fit(parts, self->max_size);
        self->ahead.length = 0;
        encode_request(self, &self->ahead);
        self->ahead_state = AHEAD_ENCODED;
    }
    parts_push(parts, out);
    return !is_last;
}

/* A refusal for order */

/* Repeats were all sent before, so what holds for one is taken to hold for the others. */
static bool is_all_alike(const struct append_search *self, const struct part *part)
{
    return run_is_repeat(part->kind) && !self->lacks_repeats;
}

static void give_up_before(struct append_search *self, const struct part *part, int64_t time,
                           const char *reply)
{
    struct selected selected;

    for (size_t index = 0; part_next(&self->set, part, &index, &selected);)
        settle_overtaken(
            &self->set, selected.metric,
            MIN(sample_set_after(&self->set, selected.metric, time - 1), selected.run_end), reply);
}

/* Ends the search for a cut once it has been found, and leaves the rest of the part to be sent. */
static void continue_cut(struct append_search *self, struct part *part, const char *reply)
{
    if (inquiry_next_cut(&self->set, part) == part->cut.taken_from) {
        give_up_before(self, part, part->cut.taken_from, reply);
        part->inquiry = INQUIRY_NONE;
    }
}

/*
 * A server that stores in part takes what it can, so nothing is lost by sending on. To confirm as
 * much as possible, that is done in growing steps, with the first samples tried again after each.
 */
static void send_regardless(struct append_search *self, struct part *part, const char *reply)
{
    const int64_t oldest = slice_oldest(&self->set, part->slice);
    const int64_t stride = part->stride;

    part->stride = MAX(2 * MIN(stride, INT64_MAX / 4), FIRST_STRIDE);
    if (is_all_alike(self, part)) {
        const struct selected witness = inquiry_witness(&self->set, part);
        if (sample_set_size(&self->set, witness.metric, witness.run_end - witness.first) <=
            self->max_size)
            part->inquiry = INQUIRY_WITNESS;
        else
            part->selection = SELECT_ALL;
    } else if (stride == 0 && part_is_one_line(&self->set, part)) {
        give_up_before(self, part, oldest + 1, reply);
    } else {
        parts_push_start(&self->parts, oldest + stride)->selection = SELECT_ALL;
    }
}

static void on_first_out_of_order(struct append_search *self, struct part *part,
                                  const struct verdict *verdict, const char *reply)
{
    const bool may_split = !is_all_alike(self, part) &&
                           (!self->stores_in_part || self->order_refusals < MAX_ORDER_REFUSALS);

    if (may_split && parts_split(&self->parts))
        return;
    if (part->kind == RUN_LATE && is_all_alike(self, part) && self->spot_checks < SPOT_CHECKS &&
        !part_is_one_line(&self->set, part)) {
        part->inquiry = INQUIRY_SPOT;
        return;
    }
    if (verdict->cause == CAUSE_DUPLICATE && part_is_one_line(&self->set, part)) {
        settle_selected(&self->set, part, FATE_REJECTED, reply);
    } else if (self->stores_in_part) {
        send_regardless(self, part, reply);
    } else {
        part->inquiry = INQUIRY_CUT;
        part->cut = (struct cut){slice_oldest(&self->set, part->slice), INT64_MAX};
        continue_cut(self, part, reply);
    }
}

/*
 * "Out of order" is what a request gets if it has arrived before. A proxy may have repeated it
 * without our knowing, so where that can be asked, it always is.
 */
static void on_out_of_order(struct append_search *self, struct part *part,
                            const struct verdict *verdict, const char *reply)
{
    self->order_refusals++;
    if (part->selection == SELECT_LAST) {
        if (self->order_refusals >= MAX_ORDER_REFUSALS || !parts_split(&self->parts))
            give_up_before(self, part, INT64_MAX, reply);
    } else if (part->in_doubt && self->stores_in_part && part->selection == SELECT_FIRST) {
        part->inquiry = INQUIRY_GAP;
    } else if (part->in_doubt && self->stores_in_part) {
        part->selection = SELECT_LAST;
    } else if (part->in_doubt || (!self->stores_in_part && part->kind == RUN_STEADY &&
                                  part->selection == SELECT_ALL)) {
        part->inquiry = INQUIRY_ARRIVAL;
    } else if (part->selection == SELECT_FIRST) {
        on_first_out_of_order(self, part, verdict, reply);
    } else if (self->stores_in_part) {
        give_up_before(self, part, INT64_MAX, reply);
    } else {
        part->selection = SELECT_FIRST;
    }
}

/* A refusal for another cause */

/* `is_proved` says whether a refusal of one line can be blamed on that line. */
static void narrow_all(struct append_search *self, struct part *part, const struct verdict *verdict,
                       const char *reply, bool is_proved)
{
    const int64_t oldest = slice_oldest(&self->set, part->slice);
    const int64_t newest = slice_newest(&self->set, part->slice);

    if (verdict->cause == CAUSE_BAD_SERIES)
        part->selection = SELECT_LAST;
    else if (!part->is_tested)
        part->selection = SELECT_FIRST;
    else if (parts_split(&self->parts))
        return;
    else if (oldest < newest)
        parts_push_start(&self->parts, oldest + (newest - oldest) / 2);
    else if (is_proved)
        settle_selected(&self->set, part, FATE_REFUSED, reply);
    else
        self->parts.count--;
}

static void blame_lines(struct append_search *self, struct part *part,
                        const struct verdict *verdict, const char *reply, int64_t now)
{
    const bool has_more =
        slice_oldest(&self->set, part->slice) < slice_newest(&self->set, part->slice);

    if (verdict->cause == CAUSE_BAD_SERIES || part->selection == SELECT_LAST || !has_more ||
        ++part->strikes == MAX_STRIKES) {
        store_note_refusal(self->memory, &self->set, part, reply, now);
        self->has_retested = true;
        part->selection = SELECT_ALL;
    }
    if (verdict->cause == CAUSE_BAD_SERIES) {
        const struct metric_name *name = self->set.metrics[part->slice.runs[0].metric].name;
        const bool goes_on = name == self->stretch.name;
        self->stretch.series = (goes_on ? self->stretch.series : 0) + 1;
        self->stretch.runs = (goes_on ? self->stretch.runs : 0) + part->slice.count;
        self->stretch.name = name;
    }
    settle_selected(&self->set, part, FATE_REFUSED, reply);
}

/* A limit on series, or a bad label of one metric, is one fault with any number of series. */
static bool may_extend_stretch(const struct append_search *self, const struct part *part)
{
    return self->stretch.series >= BAD_STRETCH && part->slice.count <= 2 * self->stretch.runs &&
           part->selection == SELECT_FIRST &&
           part_is_new_and_named(&self->set, part, self->stretch.name);
}

static void on_other_refusal(struct append_search *self, struct part *part,
                             const struct verdict *verdict, const char *reply, int64_t now)
{
    const bool is_proved =
        verdict->cause == CAUSE_BAD_SERIES || self->control.state == CONTROL_PASSED;

    self->blind_refusals += is_proved ? 0 : 1;
    if (!is_proved && self->control.state == CONTROL_IDLE) {
        const int64_t oldest = slice_oldest(&self->set, part->slice);
        self->control = (struct control){CONTROL_SCOUTING, oldest, oldest};
    } else if (part->selection == SELECT_ALL) {
        narrow_all(self, part, verdict, reply, is_proved);
    } else if (verdict->cause == CAUSE_BAD_SERIES && may_extend_stretch(self, part)) {
        part->inquiry = INQUIRY_FAR_END;
    } else if (parts_split(&self->parts)) {
        return;
    } else if (is_proved) {
        blame_lines(self, part, verdict, reply, now);
    } else {
        self->parts.count--;
    }
}

/* Learning from a reply */

static void set_in_doubt(struct append_search *self, struct part *part)
{
    struct selected selected;

    part->in_doubt =
        part->in_doubt || (part->selection == SELECT_ALL && !run_is_repeat(part->kind));
    for (size_t index = 0; part_next(&self->set, part, &index, &selected);)
        selected.metric->doubt_end = MAX(selected.metric->doubt_end, selected.end);
}

static void on_refusal(struct append_search *self, struct part *part, const struct verdict *verdict,
                       const char *reply, struct instant now)
{
    const int64_t present = store_time(self->memory, now);
    const int64_t newest = slice_newest(&self->set, part->slice);

    self->stores_in_part = verdict->others == OTHERS_STORED;
    if (verdict->cause == CAUSE_OUT_OF_ORDER || verdict->cause == CAUSE_DUPLICATE) {
        on_out_of_order(self, part, verdict, reply);
        return;
    }
    if (verdict->others != OTHERS_NOT_STORED && verdict->action != ACTION_SHRINK &&
        part->selection == SELECT_ALL)
        set_in_doubt(self, part);
    /* Thanos has the same words for too old and too new. */
    if (verdict->cause == CAUSE_TOO_OLD &&
        (verdict->others == OTHERS_NOT_STORED || newest <= present + FIRST_STRIDE))
        horizon_refused(&self->memory->horizon, slice_oldest(&self->set, part->slice), true, reply,
                        now.mono);
    else if (verdict->cause == CAUSE_TOO_NEW && newest > present)
        settle_future(&self->set, present + (newest - present) / 2, reply);
    else
        on_other_refusal(self, part, verdict, reply, now.mono);
}

static void on_accepted(struct append_search *self, struct part *part, int64_t now)
{
    if (horizon_is_known(&self->memory->horizon, now))
        horizon_passed(&self->memory->horizon,
                       slice_newest_until(&self->set, part->slice,
                                          part->selection == SELECT_LAST
                                              ? INT64_MAX
                                              : slice_oldest(&self->set, part->slice)));
    if (self->control.state == CONTROL_FAILED)
        self->control.state = CONTROL_PASSED;
    if (part->kind == RUN_REFUSED)
        store_forgive(self->memory);
    settle_accepted(&self->set, part, now);
    self->stretch.name = NULL;
    self->stretch.series = 0;
    self->ahead_state = self->ahead_state == AHEAD_ENCODED ? AHEAD_DUE : AHEAD_NONE;

    /* The rest of a new metric is steady now, and goes with the others in the next round. */
    if (part->selection != SELECT_FIRST || part->kind == RUN_REFUSED ||
        (part->kind == RUN_UNTESTED && !part->in_doubt)) {
        self->parts.count--;
        return;
    }
    part->selection = SELECT_ALL;
    part->is_tested = true;
    part->strikes = 0;
}

static void learn_from_samples(struct append_search *self, const struct verdict *verdict,
                               const char *reply, struct instant now)
{
    struct part *part = parts_top(&self->parts);
    const bool may_have_arrived =
        verdict->action == ACTION_RETRY ||
        (verdict->action == ACTION_YIELD && verdict->state == QUEUE_OVERLOADED);

    if (may_have_arrived || (verdict->was_repeated && verdict->action != ACTION_DONE))
        set_in_doubt(self, part);
    else if (!run_is_repeat(part->kind) && (!part->in_doubt || verdict->action == ACTION_DONE))
        store_forget_request(self->memory);
    /* If the first samples are taken, it is certain that the lost request has not arrived. */
    if (may_have_arrived && part->in_doubt && part->selection == SELECT_ALL)
        part->selection = SELECT_FIRST;
    if (verdict->action == ACTION_DONE) {
        on_accepted(self, part, now.mono);
    } else if (verdict->action == ACTION_DROPPED) {
        settle_selected(&self->set, part, FATE_REJECTED, reply);
        part->selection = SELECT_ALL;
    } else if (!verdict_is_error(verdict)) {
        on_refusal(self, part, verdict, reply, now);
    }
}

static enum marker_answer read_marker_answer(const struct verdict *verdict)
{
    if (verdict->cause == CAUSE_TOO_OLD)
        return MARKER_TOO_OLD;
    return verdict_refuses(verdict) &&
                   (verdict->cause == CAUSE_UNKNOWN || verdict->cause == CAUSE_TOO_NEW)
               ? MARKER_UNEXPLAINED
               : MARKER_INSIDE;
}

static void learn_inquiry(struct append_search *self, const struct verdict *verdict,
                          const char *reply, int64_t now)
{
    struct part *part = parts_top(&self->parts);
    const enum inquiry inquiry = part->inquiry;

    part->inquiry = INQUIRY_NONE;
    if (inquiry == INQUIRY_ARRIVAL) {
        part->in_doubt = verdict->cause == CAUSE_DUPLICATE;
        part->selection = part->in_doubt ? SELECT_LAST : SELECT_FIRST;
    } else if (inquiry == INQUIRY_CUT) {
        if (verdict->cause == CAUSE_OUT_OF_ORDER || verdict->cause == CAUSE_DUPLICATE)
            part->cut.refused_from = self->question_time;
        else
            part->cut.taken_from = self->question_time;
        part->inquiry = INQUIRY_CUT;
        continue_cut(self, part, reply);
    } else if (inquiry == INQUIRY_WITNESS || inquiry == INQUIRY_GAP) {
        part->inquiry = inquiry == INQUIRY_GAP ? INQUIRY_GAP_MARKER : INQUIRY_WITNESS_LAST;
    } else if (inquiry == INQUIRY_GAP_MARKER) {
        part->in_doubt = verdict->action != ACTION_DONE;
        part->selection = part->in_doubt ? SELECT_ALL : SELECT_FIRST;
    } else if (inquiry == INQUIRY_SPOT) {
        self->lacks_repeats = verdict->action == ACTION_DONE;
        if (++self->spot_checks < SPOT_CHECKS && !self->lacks_repeats)
            part->inquiry = INQUIRY_SPOT;
        else if (!self->lacks_repeats)
            self->memory->spot_checks_due = now + SPOT_CHECK_TIME;
    } else if (inquiry == INQUIRY_FAR_END) {
        if (verdict->cause == CAUSE_BAD_SERIES)
            blame_lines(self, part, verdict, reply, now);
        else
            self->stretch.series = 0;
    } else if (verdict->cause == CAUSE_OUT_OF_ORDER) {
        give_up_before(self, part, INT64_MAX, reply);
    } else {
        part->selection = SELECT_ALL;
    }
}

static void learn(struct search *search, const struct verdict *verdict, const char *reply,
                  const struct search_context *context)
{
    struct append_search *self = self_of(search);
    const int64_t now = context->now.mono;

    if (self->question == ASK_NOTHING)
        learn_from_samples(self, verdict, reply, context->now);
    else if (verdict_is_error(verdict))
        return;
    else if (self->question == ASK_TIME)
        self->memory->has_answered = true;
    else if (self->question == ASK_HORIZON)
        horizon_learn(&self->memory->horizon, self->question_time, read_marker_answer(verdict),
                      reply, now);
    else if (self->question == ASK_CONTROL)
        control_learn(&self->control, &self->memory->horizon, read_marker_answer(verdict), reply,
                      latest_marker(self, context->now), now);
    else
        learn_inquiry(self, verdict, reply, now);

    search->must_go_on = self->control.state == CONTROL_SCOUTING;
    for (size_t i = 0; i < self->parts.count; i++)
        search->must_go_on = search->must_go_on || self->parts.items[i].in_doubt;
}

/* Starting and ending */

static void free_search(struct search *search)
{
    struct append_search *self = self_of(search);

    self->memory->searches--;
    buf_free(&self->ahead);
    parts_free(&self->parts);
    free(self->round.runs);
    free((void *)self->everything.runs);
    sample_set_free(&self->set);
    free(self);
}

struct search *append_search_start(struct protocol_session *session,
                                   const struct search_input *input)
{
    struct append_search *self = xcalloc(1, sizeof *self);
    struct store_memory *memory = session->state;
    const int64_t now = input->now.wall / MILLISECOND;

    if (memory->searches++ == 0 && memory->tried_count == 0)
        metric_log_prune(&memory->log, now);
    *self = (struct append_search){
        .search = {next, learn, free_search, .keeps_place = true},
        .session = session,
        .memory = memory,
        .set = {input->outcome, &memory->log},
        .parts = {&self->set},
        .spot_checks = input->now.mono < memory->spot_checks_due ? SPOT_CHECKS : 0,
    };
    sample_set_read(&self->set, input->text, now);

    struct run *runs = xcalloc(self->set.metric_count, sizeof *runs);
    for (uint32_t i = 0; i < self->set.metric_count; i++)
        runs[i] = (struct run){i, self->set.metrics[i].end};
    self->everything = (struct slice){runs, self->set.metric_count, INT64_MAX};
    self->round.runs = xcalloc(self->set.metric_count, sizeof *runs);
    self->search.series_count = self->set.series_count;
    return &self->search;
}
