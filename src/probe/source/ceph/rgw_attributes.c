/* The rgw plugin: the bucket and the S3 key behind an object "MARKER_REST". */
#include "probe/source/ceph/osd.h"

/* Whether it is a bucket's marker: "ZONE.NUMBER.NUMBER", the zone being a UUID or "default". */
static bool is_marker(struct span text)
{
    struct span part;
    uint64_t number = 0;

    for (int i = 0; i < 2; i++)
        if (!op_parse_cut_last(&text, ".", &part) || !span_to_u64(part, &number))
            return false;
    return span_is(text, "default") ||
           text.length == sizeof "e2ee910d-e1e3-4274-82be-a1bbe6fb199a" - 1;
}

static bool split(struct span object, struct span *marker, struct span *rest)
{
    *marker = object;
    return op_parse_cut(marker, "_", rest) && is_marker(*marker);
}

static enum lookup derive_bucket(void *state, const struct event *event, struct datum *datum)
{
    const struct osd_detail *detail = event->detail;
    struct span index = detail->object;
    struct span rest;

    (void)state;
    if (!span_strip_prefix(&index, ".dir."))
        return split(detail->object, &datum->text, &rest) ? LOOKUP_FOUND : LOOKUP_NONE;
    if (!is_marker(index))
        op_parse_cut_last(&index, ".", &rest);
    datum->text = index;
    return is_marker(index) ? LOOKUP_FOUND : LOOKUP_NONE;
}

/*
 * A head is "KEY", with a leading "_" doubled; a version's is "_:VERSION_KEY". The pieces of a
 * multipart upload have "KEY.2~UPLOAD...". The tail of a plain upload has no key in its name.
 */
static enum lookup derive_key(void *state, const struct event *event, struct datum *datum)
{
    const struct osd_detail *detail = event->detail;
    struct span *key = &datum->text;
    struct span other;

    (void)state;
    if (!split(detail->object, &other, key))
        return LOOKUP_NONE;
    if (span_strip_prefix(key, "_multipart_") || span_strip_prefix(key, "_shadow_"))
        return op_parse_cut_last(key, ".2~", &other) ? LOOKUP_FOUND : LOOKUP_NONE;
    other = *key;
    if (span_strip_prefix(&other, "_:"))
        return op_parse_cut(&other, "_", key) ? LOOKUP_FOUND : LOOKUP_NONE;
    if (span_strip_prefix(key, "_") && !span_strip_prefix(&other, "__"))
        return LOOKUP_NONE;
    return LOOKUP_FOUND;
}

static const struct attribute ATTRIBUTES[] = {
    {"rgw_object", ATTRIBUTE_TEXT, derive_key},
    {"rgw_bucket_id", ATTRIBUTE_TEXT, derive_bucket},
    {0},
};

const struct plugin RGW_PLUGIN = {ATTRIBUTES};
