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

const struct attribute *source_attribute(const struct source_type *type, struct span name)
{
    for (const struct plugin *const *plugin = type->plugins; *plugin != NULL; plugin++)
        for (const struct attribute *row = (*plugin)->attributes; row->name != NULL; row++)
            if (span_is_nocase(name, row->name))
                return row;
    return NULL;
}

void source_list_attributes(const struct source_type *type, struct strlist *names)
{
    for (const struct plugin *const *plugin = type->plugins; *plugin != NULL; plugin++)
        for (const struct attribute *row = (*plugin)->attributes; row->name != NULL; row++)
            strlist_add(names, row->name);
}

const struct plugin *source_plugin(const struct source_type *type,
                                   const struct attribute *attribute)
{
    for (const struct plugin *const *plugin = type->plugins; *plugin != NULL; plugin++)
        for (const struct attribute *row = (*plugin)->attributes; row->name != NULL; row++)
            if (row == attribute)
                return *plugin;
    log_fatal("%s is not an attribute of %s", attribute->name, type->name);
}
