#include "collectors/ontap/api/xml.h"

#include <expat.h>
#include <limits.h>

enum {
    ELEMENT_LIMIT = 500000
};

struct builder {
    XML_Parser parser;
    struct xml_element *root;
    struct xml_element *open;
    size_t count;
    const char *refusal; /* why parsing was stopped */
};

static void refuse(struct builder *builder, const char *why)
{
    builder->refusal = why;
    XML_StopParser(builder->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct builder *builder = context;
    struct xml_element *parent = builder->open;
    struct xml_element *element = xcalloc(1, sizeof *element);

    element->name = xstrdup(name);
    element->parent = parent;
    for (; *attributes != NULL; attributes++)
        strlist_add(&element->attributes, *attributes);
    if (parent == NULL) {
        builder->root = element;
    } else {
        *(parent->last_child != NULL ? &parent->last_child->next : &parent->children) = element;
        parent->last_child = element;
    }
    builder->open = element;
    if (++builder->count > ELEMENT_LIMIT)
        refuse(builder, "it has too many elements");
}

static void on_end(void *context, const char *name)
{
    struct builder *builder = context;

    (void)name;
    if (builder->open->text.length > 0)
        buf_text(&builder->open->text);
    builder->open = builder->open->parent;
}

static void on_text(void *context, const char *text, int length)
{
    struct builder *builder = context;

    if (builder->open->children == NULL)
        buf_add(&builder->open->text, text, (size_t)length);
}

/* Entities can only be declared in an internal subset, which ONTAP never sends. */
static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_internal_subset)
{
    (void)name;
    (void)system_id;
    (void)public_id;
    if (has_internal_subset)
        refuse(context, "it has declarations of its own, such as entities");
}

static void on_unknown_entity(void *context, const char *name, int is_parameter)
{
    (void)name;
    (void)is_parameter;
    refuse(context, "it refers to an entity");
}

struct xml_element *xml_parse(struct span text, struct error *error)
{
    struct builder builder = {.parser = check_alloc(XML_ParserCreate(NULL))};

    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, on_start, on_end);
    XML_SetCharacterDataHandler(builder.parser, on_text);
    XML_SetStartDoctypeDeclHandler(builder.parser, on_doctype);
    XML_SetSkippedEntityHandler(builder.parser, on_unknown_entity);
    if (text.length > INT_MAX ||
        XML_Parse(builder.parser, text.data, (int)text.length, XML_TRUE) != XML_STATUS_OK) {
        error_set(error, 0, "malformed XML in a reply of %zu bytes: %s", text.length,
                  builder.refusal != NULL ? builder.refusal
                                          : XML_ErrorString(XML_GetErrorCode(builder.parser)));
        xml_free(builder.root);
        builder.root = NULL;
    }
    XML_ParserFree(builder.parser);
    return builder.root;
}

const struct xml_element *xml_find(const struct xml_element *element, const char *path)
{
    struct span name;

    for (struct span rest = span_of(path); element != NULL && span_next(&rest, '/', &name);) {
        element = element->children;
        while (element != NULL && !span_is(name, element->name))
            element = element->next;
    }
    return element;
}

const struct xml_element *xml_children(const struct xml_element *element, const char *path)
{
    element = xml_find(element, path);
    return element != NULL ? element->children : NULL;
}

const char *xml_text(const struct xml_element *element, const char *path)
{
    element = xml_find(element, path);
    return element != NULL ? buf_span(&element->text).data : NULL;
}

const char *xml_attribute(const struct xml_element *element, const char *name)
{
    for (size_t i = 0; i < element->attributes.count; i += 2)
        if (strcmp(element->attributes.items[i], name) == 0)
            return element->attributes.items[i + 1];
    return "";
}

/* Without recursion, since a reply decides the depth. */
void xml_free(struct xml_element *root)
{
    for (struct xml_element *element = root; element != NULL;) {
        struct xml_element *child = element->children;
        if (child != NULL) {
            element->children = child->next;
            element = child;
            continue;
        }
        struct xml_element *parent = element->parent;
        strlist_free(&element->attributes);
        buf_free(&element->text);
        free(element->name);
        free(element);
        element = parent;
    }
}

void xml_add_element(struct buf *out, const char *name, const char *text)
{
    buf_format(out, "<%s>", name);
    for (; *text != '\0'; text++) {
        if (*text == '<')
            buf_add_text(out, "&lt;");
        else if (*text == '>')
            buf_add_text(out, "&gt;");
        else if (*text == '&')
            buf_add_text(out, "&amp;");
        else if (*text == '\r')
            buf_add_text(out, "&#13;");
        else
            buf_add_char(out, *text);
    }
    buf_format(out, "</%s>", name);
}
