#include "collectors/ontap/api/discovery.h"

#include "base/text.h"

const struct ontap_interface *const ONTAP_INTERFACES[API_AUTO] = {
    &REST_INTERFACE,
    &ZAPI_INTERFACE,
    &KEYPERF_INTERFACE,
};

static void on_answer(const struct ontap_fault *fault, void *owner);

static void inquire(struct discovery *discovery, const struct exchange *exchange)
{
    discovery->inquiry = (struct inquiry){.exchange = exchange, .system = &discovery->system};
    ontap_client_run(discovery->client, &discovery->inquiry, on_answer, discovery);
}

static void try_interface(struct discovery *discovery, enum ontap_api api)
{
    discovery->system.is_7mode = false;
    discovery->interface = ONTAP_INTERFACES[api];
    inquire(discovery, &discovery->interface->identify);
}

/* KeyPerf is part of the REST API, so where that does not answer, ZAPI is the last choice. */
static bool has_next_choice(const struct discovery *discovery)
{
    const enum ontap_api api = discovery->interface->api;

    return discovery->may_choose &&
           (api == API_REST || (api == API_ZAPI && discovery->rest_answers));
}

/* Only a refusal leads to a lesser interface. A passing fault must not decide it for a day. */
static void pass_over(struct discovery *discovery, const struct ontap_fault *fault)
{
    const enum ontap_api api = discovery->interface->api;
    const bool refused = fault_is_lasting(fault->kind) || fault->kind == FAULT_UNAUTHORIZED ||
                         fault->kind == FAULT_SUSPENDED;
    struct ontap_fault summary = {0};

    buf_format(&discovery->passed_over, "%s%s: %s", discovery->passed_over.length > 0 ? "; " : "",
               ONTAP_API_NAMES[api], fault->error.text);
    discovery->unauthorized = discovery->unauthorized || fault->kind == FAULT_UNAUTHORIZED;
    if (refused && has_next_choice(discovery)) {
        try_interface(discovery, api + 1);
        return;
    }
    (void)fail_as(&summary, discovery->unauthorized ? FAULT_UNAUTHORIZED : fault->kind, "%s",
                  buf_text(&discovery->passed_over));
    discovery->on_done(&summary, discovery->owner);
}

static void on_answer(const struct ontap_fault *fault, void *owner)
{
    struct discovery *discovery = owner;
    const struct ontap_interface *interface = discovery->interface;
    const bool identified = fault == NULL && discovery->inquiry.exchange == &interface->identify;

    inquiry_reset(&discovery->inquiry);
    if (identified && interface->api == API_REST)
        discovery->rest_answers = true;
    if (fault != NULL)
        pass_over(discovery, fault);
    else if (identified && has_next_choice(discovery))
        inquire(discovery, &interface->probe);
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
    discovery->passed_over.length = 0;
    discovery->on_done = on_done;
    discovery->owner = owner;
    try_interface(discovery, api == API_AUTO ? API_REST : api);
}

char *discovery_describe(const struct discovery *discovery)
{
    struct buf text = {0};

    buf_format(&text, "using %s on %s, ONTAP %s", ONTAP_API_NAMES[discovery->interface->api],
               discovery->system.name, discovery->system.version);
    if (discovery->passed_over.length > 0)
        buf_format(&text, " (passed over %.*s)", SPAN_ARGS(discovery->passed_over));
    char *printable = text_printable(buf_text(&text));
    buf_free(&text);
    return printable;
}

void discovery_free(struct discovery *discovery)
{
    inquiry_reset(&discovery->inquiry);
    ontap_system_free(&discovery->system);
    buf_free(&discovery->passed_over);
}
