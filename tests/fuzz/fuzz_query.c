/* A query is refused with a reason, or prints as text that means the same. Results are safe too. */
#include "fuzz.h"

#include "probe/result/result.h"

static void try_as_query(struct span input)
{
    struct query query;
    struct error error = {0};
    struct buf printed[2] = {0};

    if (!query_parse(&query, input, &error)) {
        require(error.text[0] != '\0');
        return;
    }
    query_print(&query, &printed[0]);
    query_free(&query);
    require(query_parse(&query, buf_span(&printed[0]), &error));
    query_print(&query, &printed[1]);
    query_free(&query);
    require(span_equal(buf_span(&printed[0]), buf_span(&printed[1])));
    buf_free(&printed[0]);
    buf_free(&printed[1]);
}

static void try_as_result(struct span input)
{
    json_t *json = json_loadb(input.data, input.length, 0, NULL);
    struct result result;
    struct error error;
    struct buf table = {0};

    if (result_from_json(&result, json, &error)) {
        result_sort(&result);
        result_print(&result, &table);
        require(!span_contains(buf_span(&table), "\033"));
        json_decref(result_to_json(&result, RESULT_MERGEABLE));
    }
    buf_free(&table);
    result_free(&result);
    json_decref(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_as_query((struct span){(const char *)data, size});
    try_as_result((struct span){(const char *)data, size});
    return 0;
}
