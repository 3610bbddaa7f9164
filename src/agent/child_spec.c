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
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        strlist_join(&routes->queues[stream], " ", print);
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

static void add_role(struct child_specs *child_specs, struct child_spec spec, struct buf *print)
{
    buf_format(print, "%" PRId64, spec.config->hang_timeout);
    spec.fingerprint = buf_release(print);
    child_specs->items = xrealloc(child_specs->items, child_specs->count + 1, sizeof spec);
    child_specs->items[child_specs->count++] = spec;
}

static void add_collector(struct child_specs *child_specs, struct config *config,
                          struct collector_spec *spec)
{
    struct buf print = {0};

    add_settings(&print, collector_spec_settings(spec));
    add_node(&print, &config->node);
    if (!spec->type->reads_root && !spec->type->forwards)
        add_settings(&print, config_ceph_settings(config));
    add_routes(&print, &config->routes);
    buf_format(&print, "%" PRId64 "\n", config->flush_interval);
    add_role(child_specs,
             (struct child_spec){xstrdup(spec->section), NULL, STOP_ORDER_COLLECTOR, collector_main,
                                 config, spec},
             &print);
}

static void add_sender(struct child_specs *child_specs, const struct config *config,
                       struct endpoint *endpoint)
{
    struct buf print = {0};
    char *name = xformat("sender %s", endpoint->name);

    add_settings(&print, endpoint_settings(endpoint));
    add_role(child_specs,
             (struct child_spec){name, NULL, STOP_ORDER_SERVICE, sender_main, config, endpoint},
             &print);
}

static void add_janitor(struct child_specs *child_specs, struct config *config)
{
    struct buf print = {0};

    add_settings(&print, config_spool_settings(config));
    add_routes(&print, &config->routes);
    add_role(
        child_specs,
        (struct child_spec){xstrdup("janitor"), NULL, STOP_ORDER_SERVICE, janitor_main, config},
        &print);
}

struct child_specs child_specs_make(struct config *config)
{
    struct child_specs child_specs = {0};

    add_janitor(&child_specs, config);
    for (size_t i = 0; i < config->endpoint_count; i++)
        add_sender(&child_specs, config, config->endpoints[i]);
    for (size_t i = 0; i < config->spec_count; i++)
        if (config->specs[i]->enabled)
            add_collector(&child_specs, config, config->specs[i]);
    return child_specs;
}

void child_specs_free(struct child_specs *child_specs)
{
    for (size_t i = 0; i < child_specs->count; i++) {
        free(child_specs->items[i].name);
        free(child_specs->items[i].fingerprint);
    }
    free(child_specs->items);
    *child_specs = (struct child_specs){0};
}

const struct child_spec *child_specs_find(const struct child_specs *child_specs, const char *name)
{
    for (size_t i = 0; i < child_specs->count; i++)
        if (strcmp(child_specs->items[i].name, name) == 0)
            return &child_specs->items[i];
    return NULL;
}
