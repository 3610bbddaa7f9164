#include "collectors/trace/requirements.h"

#include "probe/source/block/bpf_support.h"

static bool read_traits(const struct btf *types, struct kernel_traits *traits, struct error *error)
{
    __u32 unused = 0;
    bool has_old_arguments = false;

    if (!bpf_support_leading_queue(types, "block_bio_queue", &has_old_arguments, error))
        return false;
    /* Atomic operations came with 5.12, but left no trace in the types. This is from 5.13. */
    if (has_old_arguments || !bpf_support_constant(types, "PTR_TO_MAP_KEY", &unused, IGNORE_ERROR))
        return fail(error, "this kernel is too old: it needs Linux 5.13 or later");
    traits->has_folios =
        btf__find_by_name_kind(types, "btf_trace_writeback_dirty_folio", BTF_KIND_TYPEDEF) >= 0;
    return bpf_support_constant(types, "BIO_TRACE_COMPLETION", &traits->bio_traced_bit, error) &&
           bpf_support_constant(types, "REQ_OP_ZONE_APPEND", &traits->zone_append_op, error);
}

bool requirements_check(struct root *root, struct kernel_traits *traits, struct error *error)
{
    /* The programs see the running kernel, so the names of devices must come from that one. */
    if (strcmp(root->path, "/") != 0 && !root_has_directory(root, "sys/kernel/btf"))
        return fail(error, "the root %s has no sys/kernel/btf, so it is not the running kernel's",
                    root->path);
    if (!bpf_support_begin(
            "it needs CAP_BPF and CAP_PERFMON, which the drop-in diagnosis.conf grants", error))
        return false;
    struct btf *types = bpf_support_kernel_types(error);
    const bool ok = types != NULL && read_traits(types, traits, error);
    btf__free(types);
    return ok;
}
