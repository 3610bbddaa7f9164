/* storpool.conf: a value is one line, with no blanks around it. */
#include "fuzz.h"

#include "collectors/storpool/storpool_conf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct storpool_conf conf = {0};
    struct error error;

    /* The file reader refuses NULs. */
    if (memchr(data, '\0', size) != NULL)
        return 0;
    storpool_conf_parse(&conf, "fuzz", (struct span){(const char *)data, size}, "node1", &error);
    for (size_t i = 0; i < STORPOOL_KEY_COUNT; i++) {
        const char *value = conf.values[i];
        require(value == NULL || (strchr(value, '\n') == NULL && value[0] != '\0' &&
                                  span_is(span_trim(span_of(value)), value)));
    }
    storpool_conf_free(&conf);
    return 0;
}
