/* All settings in force: statspool.conf, its drop-ins, storpool.conf and the defaults. */
#pragma once

#include "pipeline/collector.h"
#include "pipeline/sink/chain.h"
#include "send/endpoint.h"
#include "spool/sweep.h"

#define CONFIG_DEFAULT_PATH "/etc/statspool/statspool.conf"

struct config {
    char *path; /* NULL for the default, which need not exist */
    struct node node;

    struct strlist collectors;
    bool self_metrics;
    int64_t flush_interval;
    int64_t hang_timeout;
    char *storpool_conf;
    bool storpool_feed;
    char *admin_socket;

    char *spool_dir;
    struct spool_limits limits;

    struct endpoint **endpoints;
    size_t endpoint_count;
    struct routes routes;
    struct collector_specs specs;
};

/* Reads and checks the settings. `path` may be NULL. Errors name the file and line. */
struct config *config_load(const char *path, struct error *error);

/* NULL is allowed. */
void config_free(struct config *config);

/* The tables of [agent] and [spool]. */
struct settings config_agent_settings(struct config *config);
struct settings config_spool_settings(struct config *config);

/* What every chain of sinks needs from the settings. It points into `config`. */
struct chain_settings config_chain_settings(const struct config *config);

/* Appends every section in force as it would be written, with secrets masked. */
void config_print(struct config *config, struct buf *out);

/* The collector with this name, of this type unless that is NULL; or NULL. */
struct collector_spec *config_find_spec(const struct config *config,
                                        const struct collector_type *type, const char *name);

/* The endpoint with this name in any letter case, or NULL. */
struct endpoint *config_find_endpoint(const struct config *config, struct span name);
