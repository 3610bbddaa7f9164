#include "agent/collectors.h"

#include "agent/selfstat.h"
#include "collect/forward/forward.h"
#include "collect/linux/linux.h"
#include "collect/ontap/ontap.h"
#include "collect/storpool/storpool.h"
#include "probe/collectors.h"

// clang-format off
const struct collector_type *const COLLECTOR_TYPES[] = {
    &CPUSTAT,
    &DISKIOSTAT,
    &IOSTAT,
    &MEMSTAT,
    &NETSTAT,
    &SELFSTAT,
    &CEPHSTAT,
    &PROBE_SECTION,
    &LISTEN,
    &EXEC,
    &JSON,
    &STORPOOL,
    &ONTAP,
    NULL,
};
// clang-format on

const char *const *collector_names(void)
{
    static const char *names[COUNT_OF(COLLECTOR_TYPES)];
    size_t count = 0;

    for (const struct collector_type *const *type = COLLECTOR_TYPES; *type != NULL; type++)
        if (!(*type)->many)
            names[count++] = (*type)->name;
    return names;
}
