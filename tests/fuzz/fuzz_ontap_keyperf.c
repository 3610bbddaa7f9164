/* ONTAP's replies over KeyPerf, from reading them to diagnosing their values. */
#include "ontap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_interface(&KEYPERF_INTERFACE, data, size);
}
