/* What the `ontap` commands share. */
#pragma once

#include "cli/command.h"

/* The [ontap NAME] section that the first operand names, or NULL with the error set. */
const struct collector_spec *ontap_named_spec(const struct invocation *invocation,
                                              struct error *error);
