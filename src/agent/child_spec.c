#include "agent/child_spec.h"

#include <inttypes.h>

#include "agent/child_main.h"
#include "agent/janitor.h"

static void add_settings(struct buf *print, struct settings settings)
{
    settings_print(&settings, true, print);
}

static void add_routes(struct buf *print, const struct routes *routes)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        strlist_join(&routes->queues[lane], " ", print);
        buf_add_char(print, '\n');
    }
}

static void add_node(struct buf *print, const struct node *node)
{
    const char *const texts[] = {
        node->hostname,
        node->server,
        node->root,
        node->prefix,
        node->storpool.values[SP_API_HTTP_HOST],
        node->storpool.values[SP_API_HTTP_PORT],
        node->storpool.values[SP_AUTH_TOKEN],
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buf_format(print, "%s\n", texts[i] != NULL ? texts[i] : "");
    strlist_join(&node->tag_keys, "\n", print);
    buf_add_char(print, '=');
    strlist_join(&node->tag_values, "\n", print);
}

static void add_role(struct roles *roles, struct role role, struct buf *print)
{
    buf_format(print, "%" PRId64, role.config->hang_timeout);
    role.fingerprint = buf_release(print);
    roles->items = xrealloc(roles->items, roles->count + 1, sizeof role);
    roles->items[roles->count++] = role;
}

static void add_collector(struct roles *roles, struct config *config, struct collector_spec *spec)
{
    struct buf print = {0};

    add_settings(&print, collector_spec_settings(spec));
    add_node(&print, &config->node);
    if (!spec->type->reads_root && !spec->type->forwards)
        add_settings(&print, config_ceph_settings(config));
    add_routes(&print, &config->routes);
    buf_format(&print, "%" PRId64 "\n", config->flush_interval);
    add_role(
        roles,
        (struct role){xstrdup(spec->section), NULL, RANK_COLLECTOR, work_collect, config, spec},
        &print);
}

static void add_sender(struct roles *roles, const struct config *config, struct endpoint *endpoint)
{
    struct buf print = {0};
    char *name = xformat("sender %s", endpoint->name);

    add_settings(&print, endpoint_settings(endpoint));
    add_role(roles, (struct role){name, NULL, RANK_SERVICE, work_send, config, endpoint}, &print);
}

static void add_janitor(struct roles *roles, struct config *config)
{
    struct buf print = {0};

    add_settings(&print, config_spool_settings(config));
    add_routes(&print, &config->routes);
    add_role(roles, (struct role){xstrdup("janitor"), NULL, RANK_SERVICE, janitor_work, config},
             &print);
}

struct roles roles_make(struct config *config)
{
    struct roles roles = {0};

    add_janitor(&roles, config);
    for (size_t i = 0; i < config->endpoint_count; i++)
        add_sender(&roles, config, config->endpoints[i]);
    for (size_t i = 0; i < config->spec_count; i++)
        if (config->specs[i]->enabled)
            add_collector(&roles, config, config->specs[i]);
    return roles;
}

void roles_free(struct roles *roles)
{
    for (size_t i = 0; i < roles->count; i++) {
        free(roles->items[i].name);
        free(roles->items[i].fingerprint);
    }
    free(roles->items);
    *roles = (struct roles){0};
}

const struct role *roles_find(const struct roles *roles, const char *name)
{
    for (size_t i = 0; i < roles->count; i++)
        if (strcmp(roles->items[i].name, name) == 0)
            return &roles->items[i];
    return NULL;
}
