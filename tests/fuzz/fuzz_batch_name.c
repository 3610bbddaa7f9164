/* A name in the spool is taken for ours only if we would have written exactly that. */
#include "fuzz.h"

#include "spool/batch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *name = xcalloc(size + 1, 1);
    struct batch batch;

    memcpy(name, data, size);
    if (batch_parse_name(name, &batch))
        require(strcmp(batch_name(&batch).text, name) == 0);
    free(name);
    return 0;
}
