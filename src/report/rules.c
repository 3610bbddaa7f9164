#include "report/rules.h"

#include <math.h>

#define PLACEHOLDER "{}"

/* A count that falls has been reset, by a reboot for one. */
static void find_growth(const struct node_history *history, const struct node_series *series,
                        enum metric metric, double *growth)
{
    const double *counts = series->values[metric];
    double previous = series->earlier != NULL ? series->earlier[metric] : NAN;

    for (size_t i = 0; i < history->length; i++) {
        growth[i] = counts[i] > previous ? counts[i] - previous : 0;
        previous = isnan(counts[i]) ? previous : counts[i];
    }
}

/* The episode runs from the first growth that counts to the last. */
static bool find_rise(const struct rule *rule, const struct node_history *history,
                      const struct node_series *series, struct episode *episode, double *total)
{
    const size_t window =
        rule->time > 0 ? (size_t)MAX(rule->time / history->width, 1) : history->length;
    double growth[MAX_INTERVALS];
    bool found = false;

    find_growth(history, series, rule->metric, growth);
    for (size_t first = 0; first < history->length; first++) {
        double sum = 0;
        size_t last = first;
        for (size_t i = first; growth[first] > 0 && i < MIN(first + window, history->length); i++) {
            sum += growth[i];
            last = growth[i] > 0 ? i : last;
        }
        if (sum >= rule->limit) {
            *episode = (struct episode){.first = found ? episode->first : first, .last = last};
            found = true;
        }
    }
    *total = 0;
    for (size_t i = episode->first; found && i <= episode->last; i++)
        *total += growth[i];
    return found;
}

static bool find_zero(const struct rule *rule, const struct node_history *history,
                      const struct node_series *series, struct episode *episode)
{
    double negated[MAX_INTERVALS];

    for (size_t i = 0; i < history->length; i++)
        negated[i] = -series->values[rule->metric][i];
    return episode_find(history, series, negated, 0, rule->time, episode);
}

static void add_text(struct buf *out, const char *text, double value)
{
    const char *placeholder = strstr(text, PLACEHOLDER);

    if (placeholder == NULL)
        buf_add_text(out, text);
    else
        buf_format(out, "%.*s%.*f%s", SPAN_ARGS(span_between(text, placeholder)),
                   value == round(value) ? 0 : 1, value, placeholder + strlen(PLACEHOLDER));
}

static void apply(const struct rule *rule, const struct node_history *history,
                  const struct node_series *series, struct findings *findings)
{
    const double *values = series->values[rule->metric];
    struct episode episode = {0};
    double value = 0;
    bool broken = false;

    if (rule->kind == RULE_RISES) {
        broken = find_rise(rule, history, series, &episode, &value);
    } else if (rule->kind == RULE_ZERO) {
        broken = find_zero(rule, history, series, &episode);
    } else {
        broken = episode_find(history, series, values, rule->limit, rule->time, &episode);
        value = values[episode.ongoing ? episode.last : episode.worst];
    }
    if (!broken)
        return;
    const enum severity severity =
        rule->kind == RULE_RISES || episode.ongoing ? rule->severity : SEVERITY_WARNING;
    add_text(findings_add(findings, series, &episode, severity, rule->advice), rule->text, value);
}

static bool is_excepted(const struct rule *rule, const struct node_series *series)
{
    return rule->except != NULL &&
           strncmp(series->subject, rule->except, strlen(rule->except)) == 0;
}

bool rules_apply(const struct rule *rules, const struct node_history *history,
                 struct findings *findings)
{
    bool has_data = false;

    for (const struct rule *rule = rules; rule->kind != RULE_END; rule++) {
        const struct node_series *series = NULL;
        for (size_t at = 0;
             (series = node_history_next(history, rule->measurement, rule->metric, &at)) != NULL;) {
            /* One point cannot show growth. */
            has_data = has_data || rule->kind != RULE_RISES || series->first < series->last;
            if (!is_excepted(rule, series) && !findings_have(findings, series))
                apply(rule, history, series, findings);
        }
    }
    return has_data;
}
