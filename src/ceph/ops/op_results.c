#include "ceph/ops/op_results.h"

#include "base/clock.h"
#include "ceph/ops/op_parse.h"

/* Longer than any op stays in a tuned history. */
#define GENERATION_TIME (30 * SECOND)
#define GENERATION_LIMIT ((size_t)100000)

static void rotate(struct map generations[2])
{
    map_free(&generations[1], free);
    generations[1] = generations[0];
    generations[0] = (struct map){0};
}

static void expire(struct op_results *results)
{
    const int64_t now = clock_mono();

    if (now < results->next_rotation &&
        MAX(results->clients[0].count, results->errors[0].count) < GENERATION_LIMIT)
        return;
    rotate(results->clients);
    rotate(results->errors);
    results->next_rotation = now + GENERATION_TIME;
}

static struct span request_key(struct op_results *results, struct span client, struct span tid)
{
    results->key.length = 0;
    buf_add_span(&results->key, client);
    buf_add_char(&results->key, ':');
    buf_add_span(&results->key, tid);
    return buf_span(&results->key);
}

static void add_reply(struct op_results *results, const struct logged_reply *reply)
{
    const char *client = map_get(&results->clients[0], reply->address);

    if (client == NULL)
        client = map_get(&results->clients[1], reply->address);
    if (client == NULL)
        return;
    const struct span key = request_key(results, span_of(client), reply->tid);
    int *error = map_get(&results->errors[0], key);
    if (error == NULL) {
        error = xcalloc(1, sizeof *error);
        map_put(&results->errors[0], key, error);
    }
    *error = reply->error;
}

void op_results_add_line(struct op_results *results, struct span log_line)
{
    struct logged_reply reply;
    struct span name;
    struct span address;

    expire(results);
    if (op_parse_reply(log_line, &reply))
        add_reply(results, &reply);
    else if (op_parse_sender(log_line, &name, &address) &&
             map_get(&results->clients[0], address) == NULL)
        map_put(&results->clients[0], address, xstrndup(name.data, name.length));
}

int op_results_take(struct op_results *results, struct span description)
{
    struct span client;
    struct span tid;

    if (!op_parse_request_id(description, &client, &tid))
        return RESULT_UNKNOWN;
    const struct span key = request_key(results, client, tid);
    int *error = map_remove(&results->errors[0], key);
    if (error == NULL)
        error = map_remove(&results->errors[1], key);
    const int result = error != NULL ? *error : RESULT_UNKNOWN;
    free(error);
    return result;
}

void op_results_free(struct op_results *results)
{
    for (size_t i = 0; i < COUNT_OF(results->clients); i++) {
        map_free(&results->clients[i], free);
        map_free(&results->errors[i], free);
    }
    buf_free(&results->key);
}
