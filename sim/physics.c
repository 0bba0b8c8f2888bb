#include "sim/physics.h"

static double us_per_byte(double gbs)
{
    return gbs > 0 ? 1e-3 / gbs : 0;
}

RondoPrices rondo_prices(const RondoConstants *constants)
{
    const RondoGpuConstants *gpu = &constants->gpu;
    const RondoNicConstants *nic = &constants->nic;
    RondoPrices prices = { .proxy_us = nic->message_us };
    for (int proto = 0; proto < RONDO_PROTOS; proto++) {
        prices.step_us[proto] = gpu->step_us[proto];
        prices.empty_step_us[proto] = gpu->step_us[RONDO_LL]; /* the handshake, without a fence */
        prices.copy_us_per_byte[proto][1] = us_per_byte(gpu->copy_gbs[proto]);
        prices.copy_us_per_byte[proto][0] =
            us_per_byte(proto == RONDO_SIMPLE ? gpu->drain_gbs : gpu->copy_gbs[proto]);
        prices.block_us_per_byte[proto] = us_per_byte(gpu->copy_gbs[proto] * gpu->block_lanes);
        prices.proxy_us_per_byte[proto][0] =
            us_per_byte(nic->socket_gbs) + (proto == RONDO_LL ? us_per_byte(nic->ll_scan_gbs) : 0);
        prices.proxy_us_per_byte[proto][1] = us_per_byte(nic->socket_gbs);
        prices.flush_us[proto] = proto == RONDO_LL ? 0 : nic->flush_us;
    }
    return prices;
}
