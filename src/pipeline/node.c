#include "pipeline/node.h"

#include "base/log.h"

bool name_is_reserved(const char *name)
{
    static const char *const RESERVED[] = {"", "time", "_field", "_measurement"};

    for (size_t i = 0; i < COUNT_OF(RESERVED); i++)
        if (strcmp(name, RESERVED[i]) == 0)
            return true;
    return false;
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
