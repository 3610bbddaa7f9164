/* ONTAP's replies over REST's counter tables, from reading them to diagnosing their values. */
#include "ontap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_interface(&REST_INTERFACE, data, size);
}
