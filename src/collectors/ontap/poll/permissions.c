#include "collectors/ontap/poll/permissions.h"

/* A cluster's role grants a ZAPI call through the command directory that it belongs to. */
static const struct {
    const char *call_prefix;
    const char *directory;
} COMMAND_DIRECTORIES[] = {
    {"perf-", "statistics"},
    {"volume-", "volume"},
    {"aggr-", "storage aggregate"},
    {"system-node-", "system node"},
    {"qos-workload-", "qos workload show"},
};

static char *grant_for(const struct ontap_system *system, const char *resource)
{
    if (resource[0] == '/')
        return xstrdup(resource);
    if (system->is_7mode)
        return xformat("api-%s", resource);
    for (size_t i = 0; i < COUNT_OF(COMMAND_DIRECTORIES); i++) {
        struct span call = span_of(resource);
        if (span_strip_prefix(&call, COMMAND_DIRECTORIES[i].call_prefix))
            return xformat("\"%s\"", COMMAND_DIRECTORIES[i].directory);
    }
    return xformat("<the command directory of %s>", resource);
}

void denials_add(struct denials *denials, const struct ontap_system *system,
                 const char *measurement, const char *resource)
{
    char *grant = grant_for(system, resource);

    if (!strlist_has(&denials->measurements, measurement))
        strlist_add(&denials->measurements, measurement);
    if (!strlist_has(&denials->grants, grant))
        strlist_add(&denials->grants, grant);
    free(grant);
}

/* The command comes before the measurements, since `status` cuts a long note. */
void denials_describe(const struct denials *denials, const struct ontap_system *system,
                      enum ontap_api api, struct buf *out)
{
    const struct strlist *grants = &denials->grants;
    const struct strlist others = {.items = grants->items + 1, .count = grants->count - 1};

    buf_add_text(out, "some data is left out because the account may not read it. To allow it, "
                      "run this on the system, with the account's role for ROLE: ");
    if (system->is_7mode) {
        buf_add_text(out, "useradmin role modify ROLE -a <its present capabilities>,");
        strlist_join(grants, ",", out);
    } else {
        buf_format(out, "security login %s create -role ROLE -access readonly %s %s",
                   api == API_ZAPI ? "role" : "rest-role", api == API_ZAPI ? "-cmddirname" : "-api",
                   grants->items[0]);
        buf_add_text(out, others.count > 0 ? " (and again for " : "");
        strlist_join(&others, ", ", out);
        buf_add_text(out, others.count > 0 ? ")" : "");
    }
    buf_add_text(out, ". Measurements affected: ");
    strlist_join(&denials->measurements, ", ", out);
}

void denials_free(struct denials *denials)
{
    strlist_free(&denials->measurements);
    strlist_free(&denials->grants);
}
