/* The block layer's own attributes: where an operation went, and what it was. */
#include "base/clock.h"
#include "host/volumes.h"
#include "probe/source/block/block.h"
#include "probe/source/block/record.h"

#define VOLUME_REFRESH_INTERVAL (100 * MILLISECOND)

struct devices {
    struct root root;
    struct volumes volumes;
    int64_t refresh_at; /* monotonic time */
};

const char *const BLOCK_OP_NAMES[] = {
    [BLOCK_READ] = "read",       [BLOCK_WRITE] = "write", [BLOCK_FLUSH] = "flush",
    [BLOCK_DISCARD] = "discard", [BLOCK_OTHER] = NULL,
};

static enum lookup derive_device(void *state, const struct event *event, struct datum *datum)
{
    const struct block_record *record = event->detail;

    (void)state;
    datum->text = span_of(record->device);
    return LOOKUP_FOUND;
}

static enum lookup derive_volume(void *state, const struct event *event, struct datum *datum)
{
    const struct block_record *record = event->detail;
    struct devices *devices = state;

    if ((int64_t)record->ended >= devices->refresh_at) {
        volumes_refresh(&devices->volumes, &devices->root);
        devices->refresh_at = clock_mono() + VOLUME_REFRESH_INTERVAL;
    }
    const char *name = volumes_name(&devices->volumes, record->device);
    if (name == NULL)
        return LOOKUP_NONE;
    datum->text = span_of(name);
    return LOOKUP_FOUND;
}

static enum lookup derive_op(void *state, const struct event *event, struct datum *datum)
{
    const struct block_record *record = event->detail;

    (void)state;
    if (record->op == BLOCK_OTHER)
        return LOOKUP_NONE;
    datum->text = span_of(BLOCK_OP_NAMES[record->op]);
    return LOOKUP_FOUND;
}

static enum lookup derive_size(void *state, const struct event *event, struct datum *datum)
{
    const struct block_record *record = event->detail;

    (void)state;
    datum->number = record->size;
    return record->op != BLOCK_OTHER ? LOOKUP_FOUND : LOOKUP_NONE;
}

static bool devices_open(void *state, const struct probe_context *context, struct error *error)
{
    struct devices *devices = state;

    (void)error;
    devices->root.path = context->root;
    return true;
}

static void devices_close(void *state)
{
    struct devices *devices = state;

    volumes_free(&devices->volumes);
}

static const struct attribute ATTRIBUTES[] = {
    {"device", ATTRIBUTE_TEXT, derive_device},
    {"volume", ATTRIBUTE_TEXT, derive_volume},
    {"op", ATTRIBUTE_TEXT, derive_op, BLOCK_OP_NAMES},
    {"size", ATTRIBUTE_NUMBER, derive_size},
    {0},
};

const struct plugin DEVICE_PLUGIN = {ATTRIBUTES, sizeof(struct devices), devices_open,
                                     devices_close};
