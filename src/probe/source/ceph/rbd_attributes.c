/* The rbd plugin: the image that an object belongs to. */
#include "probe/source/ceph/osd.h"

/*
 * Data is in "rbd_data.ID.NUMBER", or in "rbd_data.POOL.ID.NUMBER" if the image's own pool is
 * another. Its header is "rbd_header.ID", and its object maps are "rbd_object_map.ID[.SNAPSHOT]".
 */
static bool find_image(struct span object, struct span *pool, struct span *id)
{
    struct span after;

    if (span_strip_prefix(&object, "rbd_data.")) {
        if (!op_parse_cut_last(&object, ".", &after))
            return false;
        if (op_parse_cut(&object, ".", &after)) {
            *pool = object;
            object = after;
        }
    } else if (span_strip_prefix(&object, "rbd_header.") ||
               span_strip_prefix(&object, "rbd_object_map.")) {
        op_parse_cut(&object, ".", &after);
    } else {
        return false;
    }
    *id = object;
    return id->length > 0;
}

static enum lookup derive_image(void *state, const struct event *event, struct datum *datum)
{
    const struct osd_detail *detail = event->detail;
    struct span pool = detail->op.pool;

    (void)state;
    if (!find_image(detail->object, &pool, &datum->alias))
        return LOOKUP_NONE;
    datum->text = datum->alias;
    const enum lookup found = rados_names_image(detail->names, pool, detail->namespace,
                                                datum->alias, event->urgent, &datum->text);
    return found == LOOKUP_PENDING ? LOOKUP_PENDING : LOOKUP_FOUND;
}

static const struct attribute ATTRIBUTES[] = {
    {"rbd_image", ATTRIBUTE_TEXT, derive_image},
    {0},
};

const struct plugin RBD_PLUGIN = {ATTRIBUTES};
