#include "collectors/ontap/api/discovery.h"

#include "base/text.h"

const struct ontap_interface *const ONTAP_INTERFACES[API_AUTO] = {
    &REST_INTERFACE,
    &ZAPI_INTERFACE,
    &KEYPERF_INTERFACE,
};

static void on_query_done(const struct ontap_fault *fault, void *owner);

static void run_query(struct discovery *discovery, const struct query_type *type)
{
    discovery->query = (struct api_query){.type = type, .system = &discovery->system};
    ontap_client_run(discovery->client, &discovery->query, on_query_done, discovery);
}

static void try_interface(struct discovery *discovery, enum ontap_api api)
{
    discovery->system.is_7mode = false;
    discovery->interface = ONTAP_INTERFACES[api];
    if (discovery->interface->why_absent == NULL) {
        run_query(discovery, &discovery->interface->identify);
    } else {
        struct ontap_fault fault = {0};
        (void)fail_as(&fault, FAULT_MISSING, "%s", discovery->interface->why_absent);
        on_query_done(&fault, discovery);
    }
}

/* KeyPerf is part of the REST API, so where that does not answer, ZAPI is the last choice. */
static bool has_next_choice(const struct discovery *discovery)
{
    const enum ontap_api api = discovery->interface->api;

    return discovery->may_choose &&
           (api == API_REST || (api == API_ZAPI && discovery->rest_answers));
}

/* Only a refusal leads to the next interface. A transient fault must not decide it for a day. */
static void reject_api(struct discovery *discovery, const struct ontap_fault *fault)
{
    const enum ontap_api api = discovery->interface->api;
    const bool refused = fault_is_permanent(fault->kind) || fault->kind == FAULT_UNAUTHORIZED ||
                         fault->kind == FAULT_SUSPENDED;
    struct ontap_fault summary = {0};

    buf_format(&discovery->rejections, "%s%s: %s", discovery->rejections.length > 0 ? "; " : "",
               ONTAP_API_NAMES[api], fault->error.text);
    discovery->unauthorized = discovery->unauthorized || fault->kind == FAULT_UNAUTHORIZED;
    if (refused && has_next_choice(discovery)) {
        try_interface(discovery, api + 1);
        return;
    }
    (void)fail_as(&summary, discovery->unauthorized ? FAULT_UNAUTHORIZED : fault->kind, "%s",
                  buf_text(&discovery->rejections));
    discovery->on_done(&summary, discovery->owner);
}

static void on_query_done(const struct ontap_fault *fault, void *owner)
{
    struct discovery *discovery = owner;
    const struct ontap_interface *interface = discovery->interface;
    const bool identified = fault == NULL && discovery->query.type == &interface->identify;

    query_reset(&discovery->query);
    if (identified && interface->api == API_REST)
        discovery->rest_answers = true;
    if (fault != NULL)
        reject_api(discovery, fault);
    else if (identified && has_next_choice(discovery))
        run_query(discovery, &interface->probe);
    else
        discovery->on_done(NULL, discovery->owner);
}

void discovery_start(struct discovery *discovery, struct ontap_client *client, enum ontap_api api,
                     ontap_client_callback *on_done, void *owner)
{
    discovery->client = client;
    discovery->may_choose = api == API_AUTO;
    discovery->rest_answers = false;
    discovery->unauthorized = false;
    discovery->rejections.length = 0;
    discovery->on_done = on_done;
    discovery->owner = owner;
    try_interface(discovery, api == API_AUTO ? API_REST : api);
}

char *discovery_describe(const struct discovery *discovery)
{
    struct buf text = {0};

    buf_format(&text, "using %s on %s, ONTAP %s", ONTAP_API_NAMES[discovery->interface->api],
               discovery->system.name, discovery->system.version);
    if (discovery->rejections.length > 0)
        buf_format(&text, " (skipped %.*s)", SPAN_ARGS(discovery->rejections));
    char *printable = text_printable(buf_text(&text));
    buf_free(&text);
    return printable;
}

void discovery_free(struct discovery *discovery)
{
    query_reset(&discovery->query);
    ontap_system_free(&discovery->system);
    buf_free(&discovery->rejections);
}
