/* ZAPI's perf calls, for clustered systems and 7-mode. */
#include "collectors/ontap/api/request.h"
#include "collectors/ontap/api/xml.h"

#define SERVLET "/servlets/netapp.servlets.admin.XMLrequest_filer"
#define RELEASE_PREFIX "NetApp Release "

/* For all the array labels of one object, which 2-D arrays multiply. */
#define LABELS_LIMIT (8 * MIB)

static const struct {
    const char *number;
    enum fault_kind kind;
} ERRORS[] = {
    {"13003", FAULT_FORBIDDEN},
    {"13005", FAULT_MISSING}, /* no such call */
    {"15661", FAULT_MISSING}, /* no such object */
    {"61253", FAULT_SUSPENDED},
};

typedef bool results_reader(struct api_query *query, const struct xml_element *results,
                            int64_t mono, struct ontap_fault *fault);

/* Turns the arguments in the request's body into a complete call. */
static bool call(struct ontap_request *request, const char *name)
{
    char *arguments = buf_release(&request->body);

    buf_add_text(&request->path, SERVLET);
    buf_format(&request->body,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"
               "<netapp xmlns=\"http://www.netapp.com/filer/admin\" version=\"1.3\">"
               "<%s>%s</%s></netapp>",
               name, arguments, name);
    free(arguments);
    return true;
}

static void add_paging(const struct api_query *query, struct buf *body)
{
    buf_format(body, "<max-records>%zu</max-records>", query_batch_size(query));
    if (query->cursor != NULL)
        xml_add_element(body, "tag", query->cursor);
}

static bool check_results(const struct xml_element *results, struct ontap_fault *fault)
{
    if (results == NULL)
        return fail_as(fault, FAULT_BAD_REPLY, "the reply has no results");
    if (strcmp(xml_attribute(results, "status"), "passed") == 0)
        return true;
    const char *reason = xml_attribute(results, "reason");
    const char *number = xml_attribute(results, "errno");
    enum fault_kind kind = fault_kind_of(200, reason);
    for (size_t i = 0; i < COUNT_OF(ERRORS); i++)
        if (strcmp(number, ERRORS[i].number) == 0)
            kind = ERRORS[i].kind;
    /* An unknown object also comes under the generic number. */
    if (kind == FAULT_BAD_REPLY && strcasestr(reason, "not found") != NULL)
        kind = FAULT_MISSING;
    return fail_as(fault, kind, "%s (errno %s)", reason, number);
}

static bool read_with(results_reader *read, struct api_query *query,
                      const struct ontap_reply *reply, struct ontap_fault *fault)
{
    if (reply->status / 100 != 2)
        return fault_from_status(fault, reply);
    fault->kind = FAULT_BAD_REPLY;
    struct xml_element *root = xml_parse(reply->body, &fault->error);
    if (root == NULL)
        return false;
    const struct xml_element *results = xml_find(root, "results");
    const bool ok = check_results(results, fault) && read(query, results, reply->mono, fault);
    xml_free(root);
    return ok;
}

static bool request_identity(struct api_query *query, struct ontap_request *request)
{
    if (query->step == 0)
        return call(request, "system-get-version");
    return call(request, query->system->is_7mode ? "system-get-info" : "cluster-identity-get");
}

/* The text reads "NetApp Release 8.2.5 7-Mode: Wed Jul 19 03:55:53 PDT 2017". */
static bool parse_version(struct ontap_system *system, const struct xml_element *results,
                          struct ontap_fault *fault)
{
    const char *text = xml_text(results, "version");
    const char *clustered = xml_text(results, "is-clustered");

    if (text == NULL)
        return fail_as(fault, FAULT_BAD_REPLY, "the system has no version");
    struct span release = span_of(text);
    span_strip_prefix(&release, RELEASE_PREFIX);
    free(system->version);
    system->version = xstrndup(release.data, strcspn(release.data, ":"));
    system->is_7mode = clustered == NULL || strcmp(clustered, "true") != 0;
    return true;
}

static bool parse_identity(struct api_query *query, const struct xml_element *results, int64_t mono,
                           struct ontap_fault *fault)
{
    struct ontap_system *system = query->system;

    (void)mono;
    if (query->step++ == 0)
        return parse_version(system, results, fault);
    const char *name =
        xml_text(results, system->is_7mode ? "system-info/system-name"
                                           : "attributes/cluster-identity-info/cluster-name");
    if (name == NULL)
        return fail_as(fault, FAULT_BAD_REPLY, "the system has no name");
    ontap_system_set(&system->name, name);
    query->finished = true;
    return true;
}

static bool request_tables(struct api_query *query, struct ontap_request *request)
{
    (void)query;
    return call(request, "perf-object-list-info");
}

/* As a probe it has no list to fill. */
static bool parse_tables(struct api_query *query, const struct xml_element *results, int64_t mono,
                         struct ontap_fault *fault)
{
    (void)mono;
    for (const struct xml_element *object = xml_children(results, "objects");
         object != NULL && query->names != NULL; object = object->next)
        if (!query_add_name(query, xml_text(object, "name"), &fault->error))
            return false;
    query->finished = true;
    return true;
}

static bool request_schema(struct api_query *query, struct ontap_request *request)
{
    xml_add_element(&request->body, "objectname", query->table);
    return call(request, "perf-object-counter-list-info");
}

/* Adds each label of a comma list, behind `outer` if that is not empty. `bytes_used` counts bytes.
 */
static bool add_labels(struct strlist *labels, struct span outer, struct span list,
                       size_t *bytes_used)
{
    struct span label;

    while (*bytes_used < LABELS_LIMIT && span_next(&list, ',', &label)) {
        char *joined = xformat("%.*s%s%.*s", SPAN_ARGS(outer), outer.length > 0 ? "_" : "",
                               SPAN_ARGS(span_trim(label)));
        strlist_add(labels, joined);
        free(joined);
        *bytes_used += outer.length + label.length + sizeof joined;
    }
    return *bytes_used < LABELS_LIMIT;
}

/* Two lists make a 2-D array, flattened with the first as its outer index. */
static bool parse_labels(struct strlist *labels, const struct xml_element *first,
                         size_t *bytes_used)
{
    struct span outer;

    if (first->next == NULL)
        return add_labels(labels, span_of(""), buf_span(&first->text), bytes_used);
    for (struct span rest = buf_span(&first->text); span_next(&rest, ',', &outer);)
        if (!add_labels(labels, span_trim(outer), buf_span(&first->next->text), bytes_used))
            return false;
    return true;
}

/* The type is one item of a list such as "average,no-zero-values". */
static bool find_type(const char *properties, enum counter_type *type)
{
    struct span item;

    for (struct span rest = span_of(properties); span_next(&rest, ',', &item);)
        if (counter_type_parse(span_trim(item), type))
            return true;
    return false;
}

static bool parse_schema(struct api_query *query, const struct xml_element *results, int64_t mono,
                         struct ontap_fault *fault)
{
    size_t label_bytes = 0;

    (void)mono;
    for (const struct xml_element *info = xml_children(results, "counters"); info != NULL;
         info = info->next) {
        const char *properties = xml_text(info, "properties");
        const struct xml_element *labels = xml_children(info, "labels");
        struct counter_info counter = {
            .name = xml_text(info, "name"),
            .unit = xml_text(info, "unit"),
            .base = xml_text(info, "base-counter"),
            .description = xml_text(info, "desc"),
            .replaced_by = xml_text(info, "replaced-by"),
        };
        if (counter.name == NULL || properties == NULL || !find_type(properties, &counter.type))
            continue;
        struct counter_info *added = schema_add(query->schema, &counter);
        if (added == NULL || labels == NULL)
            continue;
        if (!parse_labels(&added->labels, labels, &label_bytes))
            return fail_as(fault, FAULT_BAD_REPLY, "the labels of its arrays are too large");
    }
    query->finished = xml_find(results, "counters") != NULL;
    return query->finished || fail_as(fault, FAULT_BAD_REPLY, "the reply has no counters");
}

/*
 * A record is a KIND-info with plain members, or a KIND-attributes with groups of them, whose
 * properties read GROUP/MEMBER. Either kind of filter takes the form of the record.
 */
static void add_filter(struct buf *body, struct span kind, const struct strlist *filter)
{
    const char *property = filter->items[0];
    const char *slash = strchr(property, '/');
    struct buf values = {0};

    for (size_t i = 1; i < filter->count; i++)
        buf_format(&values, "%s%s", i > 1 ? "|" : "", filter->items[i]);
    if (slash == NULL) {
        buf_format(body, "<query><%.*s-info>", SPAN_ARGS(kind));
        xml_add_element(body, property, buf_text(&values));
        buf_format(body, "</%.*s-info></query>", SPAN_ARGS(kind));
    } else {
        const struct span group = span_between(property, slash);
        buf_format(body, "<query><%.*s-attributes><%.*s>", SPAN_ARGS(kind), SPAN_ARGS(group));
        xml_add_element(body, slash + 1, buf_text(&values));
        buf_format(body, "</%.*s></%.*s-attributes></query>", SPAN_ARGS(group), SPAN_ARGS(kind));
    }
    buf_free(&values);
}

/* A volume has hundreds of attributes, so only the groups that are needed are asked for. */
static void add_desired_groups(struct buf *body, struct span kind, const struct strlist *properties)
{
    struct buf groups = {0};

    for (size_t i = 0; i < properties->count; i++) {
        const char *property = properties->items[i];
        const size_t length = strcspn(property, "/");
        char *element = xformat("<%.*s/>", (int)length, property);
        if (property[length] == '/' && strstr(buf_text(&groups), element) == NULL)
            buf_add_text(&groups, element);
        free(element);
    }
    if (groups.length > 0)
        buf_format(body,
                   "<desired-attributes><%.*s-attributes>%s</%.*s-attributes></desired-attributes>",
                   SPAN_ARGS(kind), buf_text(&groups), SPAN_ARGS(kind));
    buf_free(&groups);
}

/* 7-mode's calls, such as volume-list-info, take no arguments and have no pages. */
static bool request_listing(struct api_query *query, struct ontap_request *request)
{
    const struct listing *listing = &query->listing;
    struct span kind = span_of(listing->name);

    if (span_strip_suffix(&kind, "-get-iter")) {
        if (!listing->all_fields)
            add_desired_groups(&request->body, kind, listing->properties);
        if (listing->filter->count > 0)
            add_filter(&request->body, kind, listing->filter);
        add_paging(query, &request->body);
    }
    return call(request, listing->name);
}

static void add_property(struct perf_row *row, const char *name, const char *value)
{
    if (value != NULL)
        perf_row_add_property(row, name, span_of(value));
}

static bool parse_listing(struct api_query *query, const struct xml_element *results, int64_t mono,
                          struct ontap_fault *fault)
{
    const struct strlist *wanted = query->listing.properties;
    const struct xml_element *list =
        query->system->is_7mode ? results->children : xml_find(results, "attributes-list");
    struct perf_row row = {0};
    bool ok = true;

    for (const struct xml_element *record = list != NULL ? list->children : NULL;
         ok && record != NULL; record = record->next) {
        row.time = mono;
        for (size_t i = 0; i < wanted->count; i++)
            add_property(&row, wanted->items[i], xml_text(record, wanted->items[i]));
        ok = query_deliver(query, &row, &fault->error);
        perf_row_clear(&row);
    }
    perf_row_free(&row);
    return ok && query_next_page(query, xml_text(results, "next-tag"), fault);
}

static bool request_instances(struct api_query *query, struct ontap_request *request)
{
    xml_add_element(&request->body, "objectname", query->table);
    if (query->system->is_7mode)
        return call(request, "perf-object-instance-list-info");
    add_paging(query, &request->body);
    return call(request, "perf-object-instance-list-info-iter");
}

static bool parse_instances(struct api_query *query, const struct xml_element *results,
                            int64_t mono, struct ontap_fault *fault)
{
    const bool is_7mode = query->system->is_7mode;

    (void)mono;
    for (const struct xml_element *info =
             xml_children(results, is_7mode ? "instances" : "attributes-list");
         info != NULL; info = info->next)
        if (!query_add_name(query, xml_text(info, is_7mode ? "name" : "uuid"), &fault->error))
            return false;
    return query_next_page(query, xml_text(results, "next-tag"), fault);
}

/* Labels are counters too, and must be asked for. `step` counts the instances that are done. */
static bool request_rows(struct api_query *query, struct ontap_request *request)
{
    const struct strlist *properties = &query->source->properties;
    const char *item = query->system->is_7mode ? "instance" : "instance-uuid";
    const size_t end = MIN(query->step + query_batch_size(query), query->names->count);
    struct buf *body = &request->body;

    if (query->step == end)
        return false;
    xml_add_element(body, "objectname", query->table);
    buf_add_text(body, "<counters>");
    for (size_t i = 0; i < query->counters->count; i++)
        xml_add_element(body, "counter", query->counters->items[i]);
    for (size_t i = 0; i < properties->count; i++)
        if (schema_find(query->schema, properties->items[i]) != NULL &&
            !strlist_has(query->counters, properties->items[i]))
            xml_add_element(body, "counter", properties->items[i]);
    buf_format(body, "</counters><%ss>", item);
    for (; query->step < end; query->step++)
        xml_add_element(body, item, query->names->items[query->step]);
    buf_format(body, "</%ss>", item);
    return call(request, "perf-object-get-instances");
}

/* A value that is empty, or has not one number for each label, is skipped. */
static void add_numbers(struct perf_row *row, const struct counter_info *counter, const char *value)
{
    const size_t start = row->count;
    const size_t expected = MAX(counter->labels.count, 1);
    struct perf_number number = {.counter = counter->name};
    struct span rest = span_of(value);
    struct span item;

    while (number.position < expected && span_next(&rest, ',', &item) &&
           span_to_u64(span_trim(item), &number.sample)) {
        number.label = counter->labels.count > 0 ? counter->labels.items[number.position] : NULL;
        perf_row_add_number(row, number);
        number.position++;
    }
    if (number.position < expected || rest.length > 0)
        row->count = start;
}

static void fill_row(const struct api_query *query, const struct xml_element *instance,
                     struct perf_row *row)
{
    const char *result = xml_text(instance, "aggregation/aggregation-data/result");
    const char *name = xml_text(instance, "name");

    if (result != NULL && strcmp(result, "partial_aggregation") == 0)
        row->quality = ROW_PARTIAL;
    add_property(row, "instance_name", name);
    add_property(row, "instance_uuid", query->system->is_7mode ? name : xml_text(instance, "uuid"));
    for (const struct xml_element *data = xml_children(instance, "counters"); data != NULL;
         data = data->next) {
        const struct counter_info *counter = schema_find(query->schema, xml_text(data, "name"));
        const char *value = xml_text(data, "value");
        if (counter == NULL || value == NULL)
            continue;
        if (strlist_has(&query->source->properties, counter->name))
            add_property(row, counter->name, value);
        if (strlist_has(query->counters, counter->name))
            add_numbers(row, counter, value);
    }
}

static bool parse_rows(struct api_query *query, const struct xml_element *results, int64_t mono,
                       struct ontap_fault *fault)
{
    struct perf_row row = {.time = mono};
    bool ok = true;

    for (const struct xml_element *instance = xml_children(results, "instances");
         ok && instance != NULL; instance = instance->next) {
        fill_row(query, instance, &row);
        ok = query_deliver(query, &row, &fault->error);
        perf_row_clear(&row);
    }
    perf_row_free(&row);
    return ok;
}

/* Defines the `read` of a query type from the function that parses its results. */
#define READER(what)                                                                  \
    static bool read_##what(struct api_query *query, const struct ontap_reply *reply, \
                            struct ontap_fault *fault)                                \
    {                                                                                 \
        return read_with(parse_##what, query, reply, fault);                          \
    }

READER(identity)
READER(tables)
READER(schema)
READER(listing)
READER(instances)
READER(rows)

const struct ontap_interface ZAPI_INTERFACE = {
    .api = API_ZAPI,
    .identify = {request_identity, read_identity},
    .probe = {request_tables, read_tables},
    .tables = {request_tables, read_tables},
    .schema = {request_schema, read_schema},
    .listing = {request_listing, read_listing},
    .instances = {request_instances, read_instances},
    .rows = {request_rows, read_rows},
};
