/* statspool_info: what this node runs, so that an upgrade or a change of settings can be dated. */
#include "collectors/self/info.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"version", "The agent's"},
    {"kernel", "The kernel's release, as uname -r prints it"},
    {"settings", "A digest of the settings in force"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"value", FLAG, "Always 1"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"statspool_info", "The versions and settings that the node runs",
     TAG_LIST, FIELD_LIST},
    {0},
};
/* clang-format on */

static enum sample_result sample_info(struct collector *collector, struct error *error)
{
    struct utsname system;

    if (uname(&system) != 0) {
        error_set(error, errno, "cannot get the kernel's release");
        return SAMPLE_FAILED;
    }
    char *digest = xformat("%08" PRIx32, collector->spec->node->settings_digest);
    const struct tag tags[] = {
        {"version", PACKAGE_VERSION}, {"kernel", system.release}, {"settings", digest}};
    point_begin_tagged(collector, "statspool_info", tags, COUNT_OF(tags));
    point_unsigned(collector, "value", 1);
    point_end(collector);
    free(digest);
    return SAMPLE_DONE;
}

const struct collector_type STATSPOOL_INFO = {
    .name = "statspool_info",
    .measurements = MEASUREMENTS,
    .no_rates = true,
    .interval = "60s",
    .sample = sample_info,
};
