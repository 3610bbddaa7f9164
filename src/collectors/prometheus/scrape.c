#include "collectors/prometheus/scrape.h"

#include "collectors/prometheus/exposition.h"
#include "line/parse.h"
#include "pipeline/point.h"

/* Stands for the metric's name in the key that the prefix and the target's tags are cut from. */
#define PLACEHOLDER "m"

struct target_tag {
    struct span name;
    struct span encoded; /* ",name=value" */
};

void scrape_init(struct scrape *scrape, struct collector *collector)
{
    const struct collector_spec *spec = collector->spec;
    const struct tag own[] = {{"job", spec->name}, {"instance", spec->node->hostname}};
    struct span name;
    struct span value;

    scrape->collector = collector;
    point_key(collector, &scrape->target_key, PLACEHOLDER, TAGS_OF_NODE, own, COUNT_OF(own));
    struct span rest = buf_span(&scrape->target_key);
    scrape->prefix = line_measurement(rest);
    rest = span_after(rest, scrape->prefix.length);
    span_strip_suffix(&scrape->prefix, PLACEHOLDER);
    for (const char *start = rest.data; line_next_tag(&rest, &name, &value); start = rest.data) {
        scrape->tags = xrealloc(scrape->tags, scrape->tag_count + 1, sizeof *scrape->tags);
        scrape->tags[scrape->tag_count++] =
            (struct target_tag){name, span_between(start, rest.data)};
    }
}

void scrape_begin(struct scrape *scrape)
{
    scrape->counts = (struct scrape_counts){0};
}

/* InfluxDB refuses the tag "time". False if the sample also has the name that replaces it. */
static bool rename_time_label(struct exposition_sample *sample)
{
    const struct span new_name = span_of("time_");
    struct exposition_label *labels = sample->labels;
    size_t at = 0;

    while (at < sample->label_count && !span_is(labels[at].name, "time"))
        at++;
    if (at == sample->label_count)
        return true;
    const struct exposition_label renamed = {new_name, labels[at].value};
    for (; at + 1 < sample->label_count &&
           exposition_compare_names(labels[at + 1].name, new_name) < 0;
         at++)
        labels[at] = labels[at + 1];
    labels[at] = renamed;
    return at + 1 == sample->label_count || !span_equal(labels[at + 1].name, new_name);
}

/* Names of metrics and labels need no escaping. A label with no value does not exist. */
static void add_key(struct scrape *scrape, const struct exposition_sample *sample, struct buf *out)
{
    size_t next_tag = 0;

    buf_add_span(out, scrape->prefix);
    buf_add_span(out, sample->name);
    for (size_t i = 0; i < sample->label_count; i++) {
        const struct exposition_label *label = &sample->labels[i];
        if (label->value.length == 0)
            continue;
        for (; next_tag < scrape->tag_count; next_tag++) {
            const int order = exposition_compare_names(scrape->tags[next_tag].name, label->name);
            if (order > 0)
                break;
            if (order < 0)
                buf_add_span(out, scrape->tags[next_tag].encoded);
        }
        buf_add_char(out, ',');
        buf_add_span(out, label->name);
        buf_add_char(out, '=');
        line_add_tag_value(out, exposition_unescape(label->value, &scrape->scratch));
    }
    for (; next_tag < scrape->tag_count; next_tag++)
        buf_add_span(out, scrape->tags[next_tag].encoded);
}

/* Returns NULL, or why the sample is left out. */
static const char *write_sample(struct scrape *scrape, struct exposition_sample *sample)
{
    struct collector *collector = scrape->collector;
    const int64_t timestamp = sample->has_timestamp ? sample->timestamp : collector->tick.timestamp;

    if (!rename_time_label(sample))
        return "the label time becomes time_, which the sample also has";
    scrape->key.length = 0;
    add_key(scrape, sample, &scrape->key);
    if (scrape->key.length + sample->value.length > LINE_KEY_LIMIT)
        return "the sample is longer than 64,000 bytes";
    /* A database would keep only one of the two, and Prometheus refuses the second. */
    if (!hash_set_add(&scrape->seen, buf_span(&scrape->key), (uint64_t)timestamp))
        return "an earlier sample has the same name and labels";
    point_begin(collector, &scrape->key);
    point_fields(collector, span_of("value="));
    line_add_decimal(&collector->text, sample->value);
    point_end_at(collector, timestamp);
    return NULL;
}

static const char *add_line(struct scrape *scrape, struct span line, enum exposition_format format)
{
    struct exposition_sample sample;
    const char *problem = exposition_parse(line, format, &sample);

    if (problem == NULL && sample.value.length > 0)
        problem = write_sample(scrape, &sample);
    if (problem != NULL)
        return problem;
    scrape->counts.samples++;
    scrape->counts.not_finite += sample.value.length == 0 ? 1 : 0;
    return NULL;
}

void scrape_add_text(struct scrape *scrape, struct span text)
{
    const enum exposition_format format = exposition_detect(text);
    struct span line;

    span_strip_bom(&text);
    for (size_t number = 1; span_next(&text, '\n', &line); number++) {
        const char *problem = exposition_is_comment(line) ? NULL : add_line(scrape, line, format);
        if (problem == NULL)
            continue;
        if (exposition_has_lone_cr(line))
            problem = "it has a lone CR; lines end in LF or CRLF";
        if (scrape->counts.bad_lines == 0) {
            scrape->first_bad.number = number;
            scrape->first_bad.text = line;
            scrape->first_bad.problem = problem;
        }
        scrape->counts.bad_lines++;
    }
}

/* If the exporter has a series of this name and these labels, its own sample stands. */
static void write_report(struct scrape *scrape, const char *name, double value)
{
    struct buf number = {0};

    line_add_exact(&number, value);
    struct exposition_sample sample = {.name = span_of(name), .value = buf_span(&number)};
    write_sample(scrape, &sample);
    buf_free(&number);
}

void scrape_end(struct scrape *scrape, bool is_up, int64_t duration)
{
    const struct scrape_counts *counts = &scrape->counts;

    write_report(scrape, "up", is_up ? 1 : 0);
    write_report(scrape, "scrape_duration_seconds", (double)duration / SECOND);
    write_report(scrape, "scrape_samples_scraped", (double)counts->samples);
    write_report(scrape, "scrape_samples_not_finite", (double)counts->not_finite);
    write_report(scrape, "scrape_bad_lines", (double)counts->bad_lines);
    hash_set_free(&scrape->seen);
}

void scrape_free(struct scrape *scrape)
{
    buf_free(&scrape->target_key);
    free(scrape->tags);
    hash_set_free(&scrape->seen);
    buf_free(&scrape->key);
    buf_free(&scrape->scratch);
}
