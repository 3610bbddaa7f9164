/*
 * The probes that `probe add` has loaded. Each runs once, in a child of its own, whatever the
 * settings become, and stays listed until `probe rm`.
 */
#pragma once

#include <jansson.h>

#include "agent/admin/probe_shm.h"
#include "agent/child_spec.h"

struct supervisor;

struct added_probe {
    struct added_probe *next;
    char *name;
    char *query;
    int64_t since;    /* wall time */
    struct role role; /* whose subject is this probe */
    struct bulletin *bulletin;
};

/* Refuses what cannot name a probe. */
bool added_check_name(const char *name, struct error *error);

/* Answers on the admin socket. A request has "name", and to add, "query" and perhaps no name. */
json_t *added_answer_add(struct supervisor *supervisor, const json_t *request, struct error *error);
json_t *added_answer_list(struct supervisor *supervisor, const json_t *request,
                          struct error *error);
json_t *added_answer_show(struct supervisor *supervisor, const json_t *request,
                          struct error *error);
json_t *added_answer_rm(struct supervisor *supervisor, const json_t *request, struct error *error);

/* The child's work. SIGUSR1 has it post its result so far. */
bool added_work(const struct role *role, struct record *record);

/* Frees a list, once no child has any of its roles. */
void added_free(struct added_probe *probes);
