#include "collectors/linux/block/dm_control.h"

#include <errno.h>
#include <linux/dm-ioctl.h>
#include <sys/ioctl.h>

#define FIRST_LIST_SIZE (16 * KIB)
#define LIST_SIZE_LIMIT (64 * MIB)

/* Enough for a multipath device with several hundred paths. */
#define STATUS_SIZE (16 * KIB)

struct dm_request {
    int control;
    int result;
    union {
        struct dm_ioctl header;
        char bytes[STATUS_SIZE];
    };
};

/* The oldest interface of this major version is enough, and every kernel accepts it. */
static struct dm_ioctl new_header(size_t size)
{
    return (struct dm_ioctl){
        .version = {DM_VERSION_MAJOR, 0, 0},
        .data_size = (uint32_t)size,
        .data_start = sizeof(struct dm_ioctl),
    };
}

/* Each entry holds the offset of the next. A first one with no device number means none. */
static void add_names(const struct dm_ioctl *reply, struct strlist *names)
{
    const size_t name_offset = offsetof(struct dm_name_list, name);

    for (size_t at = reply->data_start; at + name_offset < reply->data_size;) {
        const struct dm_name_list *entry = (const void *)((const char *)reply + at);
        const size_t room = reply->data_size - at - name_offset;
        if (entry->dev != 0)
            strlist_add_span(names, (struct span){entry->name, strnlen(entry->name, room)});
        if (entry->dev == 0 || entry->next == 0)
            break;
        at += entry->next;
    }
}

bool dm_list_devices(int control, struct strlist *names, struct error *error)
{
    for (size_t size = FIRST_LIST_SIZE; size <= LIST_SIZE_LIMIT; size *= 4) {
        struct dm_ioctl *request = xcalloc(1, size);
        *request = new_header(size);
        const bool ok = ioctl(control, DM_LIST_DEVICES, request) == 0 ||
                        fail_errno(error, "cannot list the device-mapper devices");
        const bool is_complete = ok && (request->flags & DM_BUFFER_FULL_FLAG) == 0;
        if (is_complete)
            add_names(request, names);
        free(request);
        if (!ok || is_complete)
            return ok;
    }
    return fail(error, "the list of device-mapper devices is larger than %zu bytes",
                LIST_SIZE_LIMIT);
}

static void send_request(void *job)
{
    struct dm_request *request = job;

    request->result = ioctl(request->control, DM_TABLE_STATUS, request->bytes);
}

bool dm_request_start(struct blocking_call *call, int control, const char *name)
{
    struct dm_request *request = xcalloc(1, sizeof *request);

    request->control = control;
    request->header = new_header(sizeof request->bytes);
    /* Without this flag, a thin pool commits its metadata to disk first. */
    request->header.flags = DM_NOFLUSH_FLAG;
    memcpy(request->header.name, name, strnlen(name, DM_NAME_LEN - 1));
    return blocking_call_start(call, request, send_request, free);
}

bool dm_request_reply(const struct dm_request *request, struct span *target, struct span *text)
{
    const size_t text_offset = request->header.data_start + sizeof(struct dm_target_spec);
    if (request->result != 0 || request->header.target_count == 0 || text_offset >= STATUS_SIZE)
        return false;

    /* If the reply did not fit, it is cut at its end, where the parser of a long text notices. */
    const struct dm_target_spec *spec = (const void *)&request->bytes[request->header.data_start];
    const char *start = &request->bytes[text_offset];
    *target = (struct span){spec->target_type, strnlen(spec->target_type, DM_MAX_TYPE_NAME)};
    *text = (struct span){start, strnlen(start, STATUS_SIZE - text_offset)};
    return true;
}
