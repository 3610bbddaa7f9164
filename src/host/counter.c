#include "host/counter.h"

#include <math.h>

#include "base/clock.h"

double counter_rate(struct kernel_counter *counter, double value, int64_t mono)
{
    const struct kernel_counter previous = *counter;

    *counter = (struct kernel_counter){.known = !isnan(value), .value = value, .mono = mono};
    if (!previous.known || value < previous.value || mono <= previous.mono)
        return NAN;
    return (value - previous.value) * SECOND / (double)(mono - previous.mono);
}

double counter_percent(struct kernel_counter *counter, double microseconds, int64_t mono)
{
    return counter_rate(counter, microseconds, mono) * MICROSECOND / SECOND * 100;
}
