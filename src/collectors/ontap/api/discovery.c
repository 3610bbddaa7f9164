#include "collectors/ontap/api/discovery.h"

#include "base/text.h"

const struct ontap_interface *const ONTAP_INTERFACES[API_AUTO] = {
    &REST_INTERFACE,
    &ZAPI_INTERFACE,
    &KEYPERF_INTERFACE,
};

static void on_answer(const struct ontap_fault *fault, void *owner);

static void inquire(struct greeting *greeting, const struct exchange *exchange)
{
    greeting->inquiry = (struct inquiry){.exchange = exchange, .system = &greeting->system};
    filer_inquire(greeting->filer, &greeting->inquiry, on_answer, greeting);
}

static void try_interface(struct greeting *greeting, enum ontap_api api)
{
    greeting->system.is_7mode = false;
    greeting->interface = ONTAP_INTERFACES[api];
    inquire(greeting, &greeting->interface->identify);
}

/* KeyPerf is part of the REST API, so where that does not answer, ZAPI is the last choice. */
static bool has_next_choice(const struct greeting *greeting)
{
    const enum ontap_api api = greeting->interface->api;

    return greeting->may_choose && (api == API_REST || (api == API_ZAPI && greeting->rest_answers));
}

/* Only a refusal leads to a lesser interface. A passing fault must not decide it for a day. */
static void pass_over(struct greeting *greeting, const struct ontap_fault *fault)
{
    const enum ontap_api api = greeting->interface->api;
    const bool refused = fault_is_lasting(fault->kind) || fault->kind == FAULT_UNAUTHORIZED ||
                         fault->kind == FAULT_SUSPENDED;
    struct ontap_fault summary = {0};

    buf_format(&greeting->passed_over, "%s%s: %s", greeting->passed_over.length > 0 ? "; " : "",
               ONTAP_API_NAMES[api], fault->error.text);
    greeting->unauthorized = greeting->unauthorized || fault->kind == FAULT_UNAUTHORIZED;
    if (refused && has_next_choice(greeting)) {
        try_interface(greeting, api + 1);
        return;
    }
    (void)fail_as(&summary, greeting->unauthorized ? FAULT_UNAUTHORIZED : fault->kind, "%s",
                  buf_text(&greeting->passed_over));
    greeting->on_done(&summary, greeting->owner);
}

static void on_answer(const struct ontap_fault *fault, void *owner)
{
    struct greeting *greeting = owner;
    const struct ontap_interface *interface = greeting->interface;
    const bool identified = fault == NULL && greeting->inquiry.exchange == &interface->identify;

    inquiry_reset(&greeting->inquiry);
    if (identified && interface->api == API_REST)
        greeting->rest_answers = true;
    if (fault != NULL)
        pass_over(greeting, fault);
    else if (identified && has_next_choice(greeting))
        inquire(greeting, &interface->probe);
    else
        greeting->on_done(NULL, greeting->owner);
}

void greeting_start(struct greeting *greeting, struct filer *filer, enum ontap_api api,
                    filer_callback *on_done, void *owner)
{
    greeting->filer = filer;
    greeting->may_choose = api == API_AUTO;
    greeting->rest_answers = false;
    greeting->unauthorized = false;
    greeting->passed_over.length = 0;
    greeting->on_done = on_done;
    greeting->owner = owner;
    try_interface(greeting, api == API_AUTO ? API_REST : api);
}

char *greeting_describe(const struct greeting *greeting)
{
    struct buf text = {0};

    buf_format(&text, "using %s on %s, ONTAP %s", ONTAP_API_NAMES[greeting->interface->api],
               greeting->system.name, greeting->system.version);
    if (greeting->passed_over.length > 0)
        buf_format(&text, " (passed over %.*s)", SPAN_ARGS(greeting->passed_over));
    char *printable = text_printable(buf_text(&text));
    buf_free(&text);
    return printable;
}

void greeting_free(struct greeting *greeting)
{
    inquiry_reset(&greeting->inquiry);
    ontap_system_free(&greeting->system);
    buf_free(&greeting->passed_over);
}
