/* ONTAP's replies over ZAPI, from reading them to diagnosing their values. */
#include "ontap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_interface(&ZAPI_INTERFACE, data, size);
}
