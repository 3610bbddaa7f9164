/*
 * What the targets for ONTAP's replies share. An input is a series of replies with a NUL between
 * each two, which answer whatever is asked: first the system's identity, then polls of one object.
 */
#pragma once

#include "fuzz.h"

#include "collectors/ontap/poll/object_poll.h"
#include "collectors/ontap/report/diagnosis.h"

struct script {
    struct span replies;
    int64_t now;
};

/* Answers a query's requests. A reply that starts with "!" comes as an error. */
static inline bool play(struct script *script, struct api_query *query, struct ontap_fault *fault)
{
    struct ontap_request request = {0};
    bool ok = true;

    while (ok && !query->finished && query->type->build_request(query, &request)) {
        struct ontap_reply reply = {200, span_of(""), script->now += SECOND};
        require(strncmp(buf_text(&request.path), "/api/", strlen("/api/")) == 0 ||
                request.body.length > 0);
        request.path.length = 0;
        request.body.length = 0;
        span_next(&script->replies, '\0', &reply.body);
        if (span_strip_prefix(&reply.body, "!"))
            reply.status = 400;
        ok = query->type->read(query, &reply, fault);
    }
    buf_free(&request.path);
    buf_free(&request.body);
    return ok;
}

static inline void play_polls(struct script *script, struct object_poll *poll)
{
    struct ontap_fault fault;

    for (size_t left = SIZE_MAX; script->replies.length < left;) {
        struct diagnosis diagnosis = {0};
        left = script->replies.length;
        object_poll_begin(poll, script->now);
        for (struct api_query *query; (query = object_poll_next_query(poll)) != NULL;)
            object_poll_query_done(poll, play(script, query, &fault) ? NULL : &fault);
        if (poll->table != NULL)
            diagnosis_add_table(&diagnosis, poll->table);
        poll->table = NULL;
        diagnosis_make(&diagnosis, &poll->settings->limits);
        diagnosis_free(&diagnosis);
    }
}

/* The first byte picks the object. */
static inline int fuzz_interface(const struct ontap_interface *interface, const uint8_t *data,
                                 size_t size)
{
    static const char *const OBJECTS[] = {"volume", "lun", "qos", "node"};
    static struct ontap_settings settings = {.batch_size = 2, .schema_interval = DAY};
    struct ontap_catalog *catalog = &settings.definitions.catalog;
    struct ontap_system system = {0};
    struct api_query identity = {.type = &interface->identify, .system = &system};
    struct object_poll poll = {0};
    struct ontap_fault fault;

    if (size == 0)
        return 0;
    if (catalog->count == 0)
        require(ontap_catalog_read(catalog, NULL, false, &fault.error));
    struct script script = {{(const char *)data + 1, size - 1}, SECOND};
    if (play(&script, &identity, &fault)) {
        object_poll_init(&poll, ontap_catalog_find(catalog, OBJECTS[data[0] % COUNT_OF(OBJECTS)]),
                         interface, &system, &settings);
        play_polls(&script, &poll);
        object_poll_free(&poll);
    }
    query_reset(&identity);
    ontap_system_free(&system);
    return 0;
}
