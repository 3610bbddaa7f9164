/* As much XML as ZAPI needs. No entity is ever resolved, and no DTD is read. */
#pragma once

#include "base/buf.h"
#include "base/containers/strlist.h"
#include "base/error.h"

struct xml_element {
    char *name;
    struct buf text;
    struct strlist attributes; /* a name, its value, and so on */
    struct xml_element *parent;
    struct xml_element *children; /* the first */
    struct xml_element *last_child;
    struct xml_element *next;
};

/* The root element of a document, which the caller frees; or NULL. */
struct xml_element *xml_parse(struct span text, struct error *error);

/* The first element that a path such as "a/b" leads to, or NULL. `element` may be NULL. */
const struct xml_element *xml_find(const struct xml_element *element, const char *path);

/* The first child of that element, or NULL. */
const struct xml_element *xml_children(const struct xml_element *element, const char *path);

/* The text of that element, or NULL if there is no such element. */
const char *xml_text(const struct xml_element *element, const char *path);

/* The value of an attribute: empty if there is none. */
const char *xml_attribute(const struct xml_element *element, const char *name);

/* NULL is allowed. */
void xml_free(struct xml_element *root);

/* Appends <name>text</name>, with the text escaped. */
void xml_add_element(struct buf *out, const char *name, const char *text);
