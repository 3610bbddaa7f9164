/* The JSON scanner against jansson. An input's first byte gives the size of the pieces. */
#include "fuzz.h"
#include "json_reference.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 0)
        require(compare_with_jansson((struct span){(const char *)data + 1, size - 1},
                                     data[0] % 32U + 1) != THEY_DIFFER);
    return 0;
}
