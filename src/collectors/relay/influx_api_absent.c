/* Takes the place of influx_api.c in a build without libmicrohttpd. A relay can still take UDP. */
#include "collectors/relay/influx_api.h"

bool influx_api_prepare(struct error *error)
{
    return fail(error, "this statspool was built without libmicrohttpd, which serving HTTP needs");
}

bool influx_api_start(struct relay *relay, struct error *error)
{
    (void)relay;
    return influx_api_prepare(error);
}

void influx_api_stop(struct relay *relay)
{
    (void)relay;
}
