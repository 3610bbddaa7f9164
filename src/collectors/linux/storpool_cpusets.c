#include "collectors/linux/storpool_cpusets.h"

#include <dirent.h>

static const char *const SLICES[] = {
    "sys/fs/cgroup/cpuset/storpool.slice",
    "sys/fs/cgroup/storpool.slice",
};

/* Under v2 the group of the service "server_1" is storpool_server_1.service. */
static void add_service(struct root *root, const char *folder, const char *group,
                        struct strlist *services)
{
    char *path = xformat("%s/%s/cpuset.cpus", folder, group);
    struct span name = span_of(group);
    struct buf cpus = {0};
    struct error not_pinned;

    span_strip_prefix(&name, "storpool_");
    span_strip_suffix(&name, ".service");
    if (root_read(root, path, &cpus, &not_pinned)) {
        const struct span list = span_trim(buf_span(&cpus));
        char *service = xformat("%.*s %.*s", SPAN_ARGS(name), SPAN_ARGS(list));
        if (!strlist_has(services, service))
            strlist_add(services, service);
        free(service);
    }
    buf_free(&cpus);
    free(path);
}

/* Adds the services in a slice, and its inner slices to `slices`. */
static void read_slice(struct root *root, const char *folder, struct strlist *slices,
                       struct strlist *services)
{
    struct strlist groups = {0};

    root_list(root, folder, DT_DIR, &groups);
    for (size_t i = 0; i < groups.count; i++) {
        struct span name = span_of(groups.items[i]);
        if (span_strip_suffix(&name, ".slice")) {
            char *inner = xformat("%s/%s", folder, groups.items[i]);
            strlist_add(slices, inner);
            free(inner);
        } else {
            add_service(root, folder, groups.items[i], services);
        }
    }
    strlist_free(&groups);
}

bool pinning_refresh(struct pinning *pinning, struct root *root)
{
    struct strlist slices = {0};
    struct strlist services = {0};

    for (size_t i = 0; i < COUNT_OF(SLICES); i++)
        strlist_add(&slices, SLICES[i]);
    for (size_t i = 0; i < slices.count; i++)
        read_slice(root, slices.items[i], &slices, &services);
    strlist_free(&slices);
    strlist_sort(&services);

    bool changed = services.count != pinning->services.count;
    for (size_t i = 0; !changed && i < services.count; i++)
        changed = strcmp(services.items[i], pinning->services.items[i]) != 0;
    pinning_free(pinning);
    pinning->services = services;
    return changed;
}

/* Whether a list such as "2-3,8" holds `cpu`. An empty one is inherited, and pins nothing. */
static bool list_holds(struct span list, uint64_t cpu)
{
    for (struct span range; span_next(&list, ',', &range);) {
        struct span start;
        uint64_t first = 0;
        uint64_t last = 0;
        if (span_next(&range, '-', &start) && span_to_u64(start, &first) &&
            span_to_u64(range.length > 0 ? range : start, &last) && first <= cpu && cpu <= last)
            return true;
    }
    return false;
}

void pinning_add_labels(const struct pinning *pinning, uint64_t cpu, struct buf *out)
{
    for (size_t i = 0; i < pinning->services.count; i++) {
        const char *service = pinning->services.items[i];
        const char *space = strrchr(service, ' ');
        if (!list_holds(span_of(space + 1), cpu))
            continue;
        buf_add_text(out, out->length > 0 ? "|" : "");
        buf_add_span(out, span_between(service, space));
    }
}

void pinning_free(struct pinning *pinning)
{
    strlist_free(&pinning->services);
}
