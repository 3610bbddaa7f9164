#include "collectors/storpool/adapter.h"

/* A row of `diskstat` takes 1.5 KiB, and a node has at most a few hundred disks. */
#define LINE_LIMIT (4 * MIB)
#define BYTES_PER_SECOND_LIMIT (16 * MIB)
#define ROWS_PER_SECOND_LIMIT 10000

/* The points get the line's time in place of that of the section's current sample. */
static bool map_line(struct mapper *mapper, const struct json_node *documents, struct error *error)
{
    struct collector *collector = mapper->collector;
    const struct tick of_sample = collector->tick;
    const struct instant now = clock_now();

    collector->tick = (struct tick){.timestamp = now.wall, .mono = now.mono};
    const bool ok = mapper_run(mapper, documents, error) && mapper_check_empty_rows(mapper, error);
    collector->tick = of_sample;
    return ok;
}

static void report_bad_line(struct adapter *adapter, const char *problem)
{
    adapter->bad_lines++;
    adapter->last_bad = clock_mono();
    status_alert(adapter->mapper.collector->status, adapter->lines_topic, "line %zu: %s (%zu bad)",
                 adapter->line_number, problem, adapter->bad_lines);
}

static void read_line(struct adapter *adapter, struct span line)
{
    struct json_tree tree;
    struct error error;

    adapter->line_number++;
    adapter->second_bytes += line.length + 1;
    if (span_trim(line).length == 0)
        return;
    kept_program_alive(&adapter->program);
    adapter->mapper.rows = 0;
    if (!json_tree_parse(&tree, line, LINE_LIMIT, &error)) {
        error_add_context(&error, "each line must hold a whole row, or an array of rows");
        report_bad_line(adapter, error.text);
    } else if (!map_line(&adapter->mapper, &tree.documents, &error)) {
        report_bad_line(adapter, error.text);
    } else {
        adapter->last_good = clock_mono();
    }
    json_tree_free(&tree);
    adapter->second_rows += MAX(adapter->mapper.rows, 1);
}

static bool is_flooding(struct adapter *adapter)
{
    const int64_t now = clock_mono();

    if (now - adapter->second_start >= SECOND) {
        adapter->second_start = now;
        adapter->second_rows = 0;
        adapter->second_bytes = 0;
    }
    return adapter->second_rows >= ROWS_PER_SECOND_LIMIT ||
           adapter->second_bytes >= BYTES_PER_SECOND_LIMIT;
}

/* False if the program had to be killed. A loop that lacks its sleep would fill the spool. */
static bool read_lines(struct adapter *adapter, struct span lines)
{
    for (struct span line; span_next(&lines, '\n', &line);) {
        if (is_flooding(adapter)) {
            char *reason = xformat("the program was killed for printing more than %d rows or %s "
                                   "in a second",
                                   ROWS_PER_SECOND_LIMIT, text_size(BYTES_PER_SECOND_LIMIT).text);
            kept_program_kill(&adapter->program, reason);
            free(reason);
            return false;
        }
        read_line(adapter, line);
    }
    return true;
}

static void on_output(struct buf *output, void *owner)
{
    struct adapter *adapter = owner;
    const char *end = memrchr(output->data + adapter->held, '\n', output->length - adapter->held);

    if (end != NULL) {
        const struct span lines = span_between(output->data, end + 1);
        buf_drop(output, read_lines(adapter, lines) ? lines.length : output->length);
        point_flush(adapter->mapper.collector);
        adapter_clear_old_alerts(adapter);
    }
    adapter->held = output->length;
}

/* A row that was cut short is not valid JSON, so a last line needs no line end to be trusted. */
static void on_end(const struct subprocess_result *result, void *owner)
{
    struct adapter *adapter = owner;

    if (result->output.length <= LINE_LIMIT)
        read_line(adapter, result->output);
    point_flush(adapter->mapper.collector);
}

static void on_start(void *owner)
{
    struct adapter *adapter = owner;

    adapter->held = 0;
    adapter->line_number = 0;
}

void adapter_start(struct adapter *adapter, struct collector *collector,
                   const struct mapping *mapping, char *const *argv, int64_t idle_timeout)
{
    adapter->mapper = (struct mapper){collector, mapping, .is_stream = true};
    adapter->topic = xformat("%s_command", mapping->measurement);
    adapter->errors_topic = xformat("standard error of %s", adapter->topic);
    adapter->lines_topic = xformat("lines of %s", adapter->topic);
    adapter->program = (struct kept_program){
        .argv = argv,
        .output_limit = LINE_LIMIT,
        .idle_timeout = idle_timeout,
        .status = collector->status,
        .topic = adapter->topic,
        .errors_topic = adapter->errors_topic,
        .on_start = on_start,
        .on_output = on_output,
        .on_end = on_end,
        .owner = adapter,
    };
    kept_program_start(&adapter->program);
}

void adapter_clear_old_alerts(struct adapter *adapter)
{
    /* A program that was started again has not recovered before it prints a good line. */
    if (adapter->last_good > adapter->program.started)
        kept_program_clear_old_alert(&adapter->program);
    if (adapter->bad_lines > 0 && clock_mono() - adapter->last_bad >= STABLE_TIME &&
        adapter->last_good > adapter->last_bad) {
        status_clear(adapter->mapper.collector->status, adapter->lines_topic);
        adapter->bad_lines = 0;
    }
}

bool adapter_has_failed(const struct adapter *adapter)
{
    return adapter->program.has_failed || adapter->bad_lines > 0;
}

void adapter_stop(struct adapter *adapter)
{
    kept_program_stop(&adapter->program);
    mapper_free(&adapter->mapper);
    free(adapter->lines_topic);
    free(adapter->errors_topic);
    free(adapter->topic);
}
