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

void narrow_counter_read(struct narrow_counter *counter, double reading, double largest_rise)
{
    const double rise = reading + NARROW_COUNTER_RANGE - counter->reading;

    if (reading < counter->reading && rise >= 0 && rise <= largest_rise)
        counter->wraps++;
    else if (!(reading >= counter->reading))
        *counter = (struct narrow_counter){0};
    counter->reading = reading;
}

double narrow_counter_rate(struct narrow_counter *counter, int64_t mono)
{
    return counter_rate(&counter->total, counter->reading + counter->wraps * NARROW_COUNTER_RANGE,
                        mono);
}
