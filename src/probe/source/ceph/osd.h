/* What the plugins of the OSD source work from. */
#pragma once

#include "ceph/names/rados_names.h"
#include "ceph/ops/op_parse.h"
#include "probe/engine/event.h"

struct ceph_op;

/* The `detail` of an OSD's event. */
struct osd_detail {
    const struct ceph_op *origin;
    struct osd_op op;
    struct span object; /* decoded, like the namespace */
    struct span namespace;
    struct rados_names *names;
};

extern const struct plugin RBD_PLUGIN;
extern const struct plugin CEPHFS_PLUGIN;
extern const struct plugin RGW_PLUGIN;
