/*
 * Narrowing a failing file down to the lines at fault: which part to send next, and what each
 * reply proves. It does no input or output.
 *
 * A refusal condemns a part only if the endpoint had accepted other data between its first refusal
 * of the file and that request. `accepted` is the endpoint's count of such acceptances.
 */
#pragma once

#include "base/buf.h"
#include "send/verdict.h"

/* After so many failed requests nothing more is split. Each part that is accepted earns more. */
enum {
    BISECT_FAILURE_LIMIT = 400,
    BISECT_FAILURES_EARNED = 8,
    BISECT_HIGHEST_LIMIT = 4000,
};

/* The `first_refusal` of a file that has not been refused. */
#define NEVER_REFUSED UINT64_MAX

enum part_state {
    PART_UNTRIED,
    PART_FAILED,    /* by a reply that never sets data aside */
    PART_DOUBTFUL,  /* refused, but so may all data have been */
    PART_CONDEMNED, /* refused while other data was accepted */
};

struct part {
    struct span text;
    size_t points;
    enum part_state state;
    char *why; /* the last reply, or NULL */
};

struct bisection {
    struct part *parts; /* those not delivered */
    size_t count;
    size_t capacity;
    uint64_t first_refusal;     /* `accepted` at that moment */
    uint64_t accepted_at_start; /* of the bisection */
    uint64_t accepted_at_send;  /* of the part under way */
    size_t failures;
    size_t deliveries;
    bool halted; /* the endpoint has asked for fewer requests */
};

/* Starts on valid lines, which must outlive the bisection. */
void bisect_start(struct bisection *bisection, struct span text, size_t points,
                  uint64_t first_refusal, uint64_t accepted);

/* The part to send: one line, or at most `ceiling` bytes. NULL when no more can be learnt. */
const struct part *bisect_next(struct bisection *bisection, size_t ceiling, uint64_t accepted);

/* Takes the verdict on the part that bisect_next gave. */
void bisect_learn(struct bisection *bisection, struct verdict verdict, const char *why,
                  uint64_t accepted);

/* Whether a part is to be set aside: it is condemned, and is one line or will be split no more. */
bool bisect_rejects(const struct bisection *bisection, const struct part *part);

void bisect_free(struct bisection *bisection);
