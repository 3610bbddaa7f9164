/*
 * topology: which devices each mount, volume, array and OSD lies on.
 *
 * All edges are written together, at each interval and soon after a change. So the points with the
 * newest timestamp are the whole topology, and an edge that they lack has gone.
 */
#include "collectors/linux/topology/topology.h"

#include <poll.h>

#include "base/io/loop.h"
#include "collectors/linux/topology/edges.h"
#include "host/device_watch.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"upper", "A mount point, an OSD such as osd.3, a volume, or a device or partition"},
    {"lower", "A volume, device, partition, ZFS pool or mount point that it lies directly on"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"value", FLAG, "Always 1"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"topology", "What each mount, volume, array and OSD lies on",
     TAG_LIST, FIELD_LIST},
    {0},
};
/* clang-format on */

#define CHECK_INTERVAL SECOND

/* After a reading, the next check waits this much longer for each edge and each mount. */
#define REST_PER_ITEM (5 * MILLISECOND)

/* These signal a change to poll. A member that joins or leaves an array makes no uevent. */
static const char *const SIGNALLING_FILES[] = {"proc/self/mountinfo", "proc/mdstat"};

struct topology {
    struct kernel_reader reader;
    struct volumes volumes;
    struct edges edges; /* as they were last written */
    int64_t written_at; /* their timestamp */

    /* Only in the running agent. */
    uv_timer_t *timer;
    struct device_watch device_watch;
    struct cached_file files[COUNT_OF(SIGNALLING_FILES)];
};

/* Returns how long to rest before the next check. */
static int64_t read_edges(struct collector *collector, struct edges *edges)
{
    struct topology *state = collector->state;
    struct mounts mounts = {0};

    kernel_reader_begin(&state->reader, collector->root, collector->status);
    volumes_refresh(&state->volumes, collector->root);
    mounts_read(&mounts, collector, &state->reader);
    edges_read(edges, &state->reader, &mounts, &state->volumes);
    kernel_reader_end(&state->reader);
    const size_t items = mounts.count + edges->upper.count;
    mounts_free(&mounts);
    return (int64_t)items * REST_PER_ITEM;
}

/* Takes ownership of `edges`. */
static void write_edges(struct collector *collector, struct edges edges, int64_t timestamp)
{
    struct topology *state = collector->state;

    for (size_t i = 0; i < edges.upper.count; i++) {
        const struct tag tags[] = {{"upper", edges.upper.items[i]},
                                   {"lower", edges.lower.items[i]}};
        point_begin_tagged(collector, "topology", tags, COUNT_OF(tags));
        point_unsigned(collector, "value", 1);
        point_end_at(collector, timestamp);
    }
    point_flush(collector);
    edges_free(&state->edges);
    state->edges = edges;
    state->written_at = timestamp;
}

/* Reading a file resets its signal. mdstat appears only with its module, which makes a uevent. */
static bool has_signalled(struct root *root, struct cached_file *file, const char *path,
                          bool may_have_appeared)
{
    struct pollfd request = {.fd = file->fd, .events = POLLPRI};
    struct buf text = {0};
    const bool is_due = file->open ? poll(&request, 1, 0) > 0 : may_have_appeared;

    if (is_due)
        root_reread(root, file, path, &text, NULL);
    buf_free(&text);
    return is_due;
}

static bool may_have_changed(struct topology *state, struct root *root)
{
    const bool by_uevent = device_watch_changed(&state->device_watch, root);
    bool is_changed = volumes_refresh(&state->volumes, root) || by_uevent;

    for (size_t i = 0; i < COUNT_OF(SIGNALLING_FILES); i++)
        is_changed |= has_signalled(root, &state->files[i], SIGNALLING_FILES[i], by_uevent);
    return is_changed;
}

static void on_check(uv_timer_t *timer)
{
    struct collector *collector = timer->data;
    struct topology *state = collector->state;
    const int64_t now = clock_wall();
    const int64_t second = now - now % SECOND;
    int64_t rest = 0;

    if (second > state->written_at && may_have_changed(state, collector->root)) {
        struct edges edges = {0};
        rest = read_edges(collector, &edges);
        if (edges_equal(&edges, &state->edges))
            edges_free(&edges);
        else
            write_edges(collector, edges, second);
    }
    loop_after(timer, CHECK_INTERVAL + rest, on_check);
}

static enum sample_result sample_topology(struct collector *collector, struct error *error)
{
    struct topology *state = collector->state;
    const struct tick *tick = &collector->tick;
    const int64_t lead = state->written_at - tick->timestamp;
    struct edges edges = {0};

    (void)error;
    /* A change has been written a moment ago, under this timestamp or a later one. */
    if (state->timer != NULL && lead >= 0 && lead < collector->spec->interval)
        return SAMPLE_DONE;
    read_edges(collector, &edges);
    write_edges(collector, edges, tick->timestamp);
    if (state->timer == NULL && !tick->interactive && !tick->priming &&
        !collector->root->replaying) {
        state->timer = loop_timer(collector);
        loop_after(state->timer, CHECK_INTERVAL, on_check);
    }
    return SAMPLE_DONE;
}

static void close_topology(struct collector *collector)
{
    struct topology *state = collector->state;

    loop_close(state->timer);
    for (size_t i = 0; i < COUNT_OF(SIGNALLING_FILES); i++)
        root_close_cached(collector->root, &state->files[i]);
    device_watch_free(&state->device_watch, collector->root);
    edges_free(&state->edges);
    volumes_free(&state->volumes);
    kernel_reader_free(&state->reader);
}

const struct collector_type TOPOLOGY = {
    .name = "topology",
    .measurements = MEASUREMENTS,
    .reads_root = true,
    .no_rates = true,
    .interval = "60s",
    .exclude = EXCLUDED_MOUNTPOINTS,
    /* Only Ceph's own user may enter an OSD's directory. */
    .capabilities = CAPABILITY(CAP_DAC_READ_SEARCH) | CAPABILITY(CAP_DAC_OVERRIDE),
    .state_size = sizeof(struct topology),
    .sample = sample_topology,
    .close = close_topology,
};
