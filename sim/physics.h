/* What a slice costs, in microseconds. Both engines price their work here, and nowhere else. */
#pragma once

#include "sim/wiring.h"

typedef struct {
    double step_us[RONDO_PROTOS], empty_step_us[RONDO_PROTOS];
    double copy_us_per_byte[RONDO_PROTOS][2]; /* by whether the step sends */
    double block_us_per_byte[RONDO_PROTOS];
    double proxy_us, proxy_us_per_byte[RONDO_PROTOS][2]; /* sending, receiving */
    double flush_us[RONDO_PROTOS];
} RondoPrices;

RondoPrices rondo_prices(const RondoConstants *constants);

static inline gboolean rondo_step_only_waits(const RondoStep *step)
{
    return step->pieces == 0;
}

/* A lane's fixed work before it moves the bytes of a slice. */
static inline double rondo_step_us(const RondoPrices *prices, const RondoStep *step, int repeat,
                                   int proto, gint64 bytes)
{
    if (rondo_step_only_waits(step) || (step->one_pass && repeat > 0))
        return 0;
    return bytes == 0 ? prices->empty_step_us[proto] : prices->step_us[proto];
}

static inline double rondo_copy_us(const RondoPrices *prices, const RondoStep *step, int proto,
                                   gint64 bytes)
{
    return (double)bytes * prices->copy_us_per_byte[proto][step->send.count > 0];
}

static inline double rondo_proxy_us(const RondoPrices *prices, int proto, int side, double slices,
                                    double wire_bytes)
{
    return slices * prices->proxy_us + wire_bytes * prices->proxy_us_per_byte[proto][side];
}

static inline double rondo_flight_us(const RondoPrices *prices,
                                     const RondoWiredConnection *connection, int proto)
{
    return connection->latency_us +
           (connection->network && !connection->into_switch ? prices->flush_us[proto] : 0);
}

/* Whether the receiver starts on a slice's first bytes, and not when all of it has arrived. */
static inline gboolean rondo_cuts_through(const RondoWiredConnection *connection, int proto)
{
    return connection->into_switch || (proto != RONDO_SIMPLE && !connection->network);
}
