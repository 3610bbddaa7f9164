/* The command's side of a reload. */
#pragma once

#include "base/error.h"

enum reload_result {
    RELOAD_APPLIED,
    RELOAD_REFUSED, /* the settings are wrong, and the old ones stay in force */
    RELOAD_FAILED,  /* the error's code is ESRCH if no agent is running */
};

/* Has the agent apply its settings, and waits until the children that they affect are replaced. */
enum reload_result reload_request(const char *socket, struct error *error);
