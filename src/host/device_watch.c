#include "host/device_watch.h"

/* A removal is announced before its directory goes, so each change is reported twice. */
bool device_watch_changed(struct device_watch *watch, struct root *root)
{
    uint64_t count = 0;
    const bool is_known =
        !root->replaying &&
        root_reread(root, &watch->file, "sys/kernel/uevent_seqnum", &watch->text, NULL) &&
        span_to_u64(span_trim(buf_span(&watch->text)), &count);
    const bool was_changed = watch->was_changed;

    watch->was_changed = !is_known || count != watch->count;
    watch->count = count;
    return watch->was_changed || was_changed;
}

void device_watch_free(struct device_watch *watch, struct root *root)
{
    root_close_cached(root, &watch->file);
    buf_free(&watch->text);
}
