/* Authentication of a relay's clients. */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

/* NULL where nothing is set. */
struct credentials {
    char *username;
    char *password;
    char *token;
};

/* Whether no credentials are set, so that every client is allowed. */
bool auth_is_anonymous(const struct credentials *credentials);

/* Whether a request has the password or the token, in any form that InfluxDB 1, 2 or 3 takes. */
bool auth_allows(const struct credentials *credentials, struct MHD_Connection *connection);
