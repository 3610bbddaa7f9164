/* The output of `zpool status` and `zpool list`. */
#include <math.h>

#include "collectors/linux/zfs/zpool_output.h"
#include "fuzz.h"

static bool is_within(struct span part, struct span text)
{
    return part.length == 0 || (part.data >= text.data && span_end(part) <= span_end(text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct span text = {(const char *)data, size};
    struct zpool_status status;
    struct zpool_space space;
    struct error error;

    if (zpool_status_parse(&status, text, &error)) {
        require(status.vdev_count > 0 &&
                (isnan(status.scan_percent) || status.scan_percent <= 100));
        for (size_t i = 0; i < status.vdev_count; i++) {
            const struct zpool_vdev *vdev = &status.vdevs[i];
            require(vdev->name.length > 0 && is_within(vdev->name, text) &&
                    is_within(vdev->top_level, text));
        }
    }
    zpool_status_free(&status);
    zpool_space_parse(&space, text, &error);
    return 0;
}
