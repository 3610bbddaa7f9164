#include "probe/source/source.h"

#include "base/log.h"
#include "probe/source/block/block.h"
#include "probe/source/ceph/ceph.h"

const struct source_type *const SOURCES[] = {
    &BLOCK_SOURCE,
    &OSD_SOURCE,
    &MDS_SOURCE,
    NULL,
};

/* Iterates over a source's own plugins and then COMMON_PLUGIN. `index` counts up from 0. */
static const struct plugin *plugin_at(const struct source_type *type, size_t index)
{
    if (index > 0 && type->plugins[index - 1] == NULL)
        return NULL;
    return type->plugins[index] != NULL ? type->plugins[index] : &COMMON_PLUGIN;
}

const struct attribute *source_attribute(const struct source_type *type, struct span name)
{
    for (size_t i = 0; plugin_at(type, i) != NULL; i++)
        for (const struct attribute *row = plugin_at(type, i)->attributes; row->name != NULL; row++)
            if (span_is_nocase(name, row->name))
                return row;
    return NULL;
}

bool source_can_group_by(const struct source_type *type, const struct attribute *attribute)
{
    return source_plugin(type, attribute) != &COMMON_PLUGIN;
}

void source_list_attributes(const struct source_type *type, struct strlist *names)
{
    for (size_t i = 0; plugin_at(type, i) != NULL; i++)
        for (const struct attribute *row = plugin_at(type, i)->attributes; row->name != NULL; row++)
            strlist_add(names, row->name);
}

const struct plugin *source_plugin(const struct source_type *type,
                                   const struct attribute *attribute)
{
    for (size_t i = 0; plugin_at(type, i) != NULL; i++)
        for (const struct attribute *row = plugin_at(type, i)->attributes; row->name != NULL; row++)
            if (row == attribute)
                return plugin_at(type, i);
    log_fatal("%s is not an attribute of %s", attribute->name, type->name);
}
