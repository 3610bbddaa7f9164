/* What both BPF programs need from the kernel and the process. It is built only with libbpf. */
#pragma once

#include "base/error.h"
#include "host/root.h"

/* What the programs must be told of the running kernel. */
struct kernel_traits {
    uint32_t bio_traced_bit;
    uint32_t zone_append_op;
    bool has_folios;
};

/* Call it before libbpf. The error says what is missing, and how to grant it. */
bool requirements_check(struct root *root, struct kernel_traits *traits, struct error *error);
