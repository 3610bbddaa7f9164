#include "pipeline/node.h"

#include "base/log.h"
#include "line/encode.h"

bool name_is_reserved(const char *name)
{
    return !span_is(line_tag_key(span_of(name)), name);
}

bool node_has_tag(const struct node *node, const char *key)
{
    if (strcmp(key, "hostname") == 0 ||
        (strcmp(key, "server") == 0 && node->server != NULL && node->server[0] != '\0'))
        return true;
    return strlist_has(&node->tag_keys, key);
}

void node_add_section(struct node *node, const struct shared_section *type)
{
    node->sections = xrealloc(node->sections, node->section_count + 1, sizeof *node->sections);
    node->sections[node->section_count++] = (struct node_section){type, xcalloc(1, type->size)};

    const struct settings settings = node_section_settings(node, type);
    settings_init(&settings);
}

void *node_section(const struct node *node, const struct shared_section *type)
{
    for (size_t i = 0; i < node->section_count; i++)
        if (node->sections[i].type == type)
            return node->sections[i].values;
    log_fatal("a shared section is missing from SHARED_SECTIONS");
}

struct settings node_section_settings(const struct node *node, const struct shared_section *type)
{
    return (struct settings){{{type->settings, node_section(node, type)}}};
}

void node_free(struct node *node)
{
    for (size_t i = 0; i < node->section_count; i++) {
        const struct settings settings = {
            {{node->sections[i].type->settings, node->sections[i].values}}};
        settings_free(&settings);
        free(node->sections[i].values);
    }
    free(node->sections);
    strlist_free(&node->tag_keys);
    strlist_free(&node->tag_values);
}
