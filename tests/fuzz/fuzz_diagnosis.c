/* The engine takes any valid lines, and what it saves of them can be restored. */
#include "diagnosis/engine.h"
#include "line/ingest.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool go_on(struct ingest *ingest, struct span line, const char *problem)
{
    (void)ingest;
    (void)line;
    (void)problem;
    return true;
}

static void check_finding(const struct node_finding *finding, enum finding_event event,
                          int64_t time, void *owner)
{
    (void)time;
    (void)owner;
    if (finding->began <= 0 || (event == FINDING_ENDED && finding->ended < finding->began))
        abort();
    json_decref(node_finding_to_json(finding));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = {(const char *)data, size};
    struct ingest ingest = {.precision = SECOND, .now = MINUTE, .on_bad = go_on};
    struct diagnosis_settings settings = {0};
    json_t *saved = NULL;

    diagnosis_settings_init(&settings);
    ingest_feed(&ingest, &input, true);
    for (int run = 0; run < 2; run++) {
        struct diagnosis_engine *engine =
            diagnosis_new(&settings, "n1", (struct diagnosis_listener){check_finding});
        struct span rest = buf_span(&ingest.text);
        diagnosis_restore(engine, saved, 2 * MINUTE);
        json_decref(saved);
        for (struct line line; line_next_spooled(&rest, &line);)
            diagnosis_add(engine, &line);
        diagnosis_finish(engine);
        saved = diagnosis_save(engine);
        diagnosis_engine_free(engine);
    }
    json_decref(saved);
    diagnosis_settings_free(&settings);
    buf_free(&ingest.text);
    return 0;
}
