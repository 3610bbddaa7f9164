#include "cli/ontap/common.h"

#include "collectors/ontap/ontap.h"

const struct collector_spec *ontap_named_spec(const struct invocation *invocation,
                                              struct error *error)
{
    const struct config *config = invocation->config;
    const char *name = invocation->operands.items[0];
    const struct collector_spec *spec = config_find_spec(config, &ONTAP, name);
    struct buf known = {0};

    if (spec != NULL)
        return spec;
    for (size_t i = 0; i < config->specs.count; i++)
        if (config->specs.items[i]->type == &ONTAP)
            buf_format(&known, "%s%s", known.length > 0 ? ", " : "", config->specs.items[i]->name);
    error_set(error, 0, "there is no section [ontap %s]; configured systems: %s", name,
              known.length > 0 ? buf_text(&known) : "none");
    buf_free(&known);
    return NULL;
}
