/* Who may write to a relay. */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

/* NULL where nothing is set. */
struct credentials {
    char *username;
    char *password;
    char *token;
};

/* Whether none are set, so that anyone may. */
bool auth_is_open(const struct credentials *credentials);

/* Whether a request has the password or the token, in any form that InfluxDB 1, 2 or 3 takes. */
bool auth_allows(const struct credentials *credentials, struct MHD_Connection *connection);
