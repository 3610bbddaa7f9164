/*
 * The probes that `probe add` has loaded. Each runs once, in a child of its own, whatever the
 * settings become, and stays listed until `probe rm`.
 */
#pragma once

#include <jansson.h>

#include "agent/admin/probe_shm.h"
#include "agent/supervisor/child_spec.h"

struct supervisor;

struct adhoc_probe {
    struct adhoc_probe *next;
    char *name;
    char *query;
    int64_t since;          /* wall time */
    struct child_spec spec; /* whose subject is this probe */
    struct probe_shm *shm;
};

/* Refuses what cannot name a probe. */
bool adhoc_check_name(const char *name, struct error *error);

/* Answers on the admin socket. A request has "name", and to add, "query" and perhaps no name. */
json_t *adhoc_answer_add(struct supervisor *supervisor, const json_t *request, struct error *error);
json_t *adhoc_answer_list(struct supervisor *supervisor, const json_t *request,
                          struct error *error);
json_t *adhoc_answer_show(struct supervisor *supervisor, const json_t *request,
                          struct error *error);
json_t *adhoc_answer_rm(struct supervisor *supervisor, const json_t *request, struct error *error);

/* The child's main function. SIGUSR1 makes it publish its result so far. */
bool adhoc_probe_main(const struct child_spec *spec, struct status_slot *status);

/* Frees a list, once no child refers to any of its specs. */
void adhoc_free(struct adhoc_probe *probes);
