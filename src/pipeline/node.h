/* The settings that apply to every collector on this node. */
#pragma once

#include "config/shared_section.h"

struct routes;

/* A shared section with the values in force. */
struct node_section {
    const struct shared_section *type;
    void *values;
};

struct node {
    char *hostname;
    char *server;
    char *root;
    char *prefix;
    struct strlist tag_keys; /* [tags] */
    struct strlist tag_values;
    struct node_section *sections;
    size_t section_count;

    /* Borrowed from the configuration, for the agent's own metrics. */
    const char *spool_dir;
    const struct routes *routes;
    uint32_t settings_digest;
};

/* Whether InfluxDB refuses a tag or a field of this name. */
bool name_is_reserved(const char *name);

/* Whether the node's points get a tag of this name. */
bool node_has_tag(const struct node *node, const char *key);

/* Adds a shared section with its defaults. */
void node_add_section(struct node *node, const struct shared_section *type);

/* The values of a section that was added: the struct that its settings describe. */
void *node_section(const struct node *node, const struct shared_section *type);

/* The same values, with their table. */
struct settings node_section_settings(const struct node *node, const struct shared_section *type);

/* Frees the tags and the sections. The other members belong to the table of [agent]. */
void node_free(struct node *node);
