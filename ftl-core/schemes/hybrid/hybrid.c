/* SPDX-License-Identifier: MIT */
/* FTL-MM: which instance has a logical page. Division stands in for the paper's address bits. */
#include "schemes/hybrid/hybrid.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

struct home {
    struct instance *instance;
    uint32_t logical;
};

/* Instances are numbered as the address's two fields count: WC has the channel in its low part. */
static struct home home_of(const struct scheme *scheme, logical_address logical)
{
    const struct hybrid *hybrid = (const struct hybrid *)scheme;
    uint32_t instances = hybrid->shape.instances;
    uint32_t pages = hybrid->shape.logical_blocks * hybrid->shape.block_pages;
    if (hybrid->shape.is_split_high)
        return (struct home){hybrid->instances[logical.unit / pages], logical.unit % pages};
    return (struct home){hybrid->instances[logical.unit % instances], logical.unit / instances};
}

logical_address instance_logical(const struct instance *instance, uint32_t logical)
{
    const struct instance_shape *shape = &instance->shape;
    uint64_t unit =
        shape->is_split_high
            ? (uint64_t)instance->number * shape->logical_blocks * shape->block_pages + logical
            : (uint64_t)logical * shape->instances + instance->number;
    return (logical_address){(uint32_t)min_u64(unit, NO_UNIT)};
}

uint32_t instance_logical_at(const struct instance *instance, physical_address address)
{
    if (!instance_is_valid(instance, address) && !flash_is_readable(instance->flash, address))
        return NO_UNIT;
    return home_of(&instance->hybrid->scheme, flash_logical(instance->flash, address)).logical;
}

physical_address instance_recovered(const struct instance *instance, const uint32_t *l2p,
                                    uint32_t logical)
{
    uint32_t unit = instance_logical(instance, logical).unit;
    return unit < instance->flash->settings->logical_units
               ? (physical_address){unit_unpack(l2p[unit])}
               : NOWHERE;
}

uint32_t instance_recovered_at(const struct instance *instance, const uint32_t *l2p,
                               physical_address address)
{
    uint32_t logical = instance_logical_at(instance, address);
    return logical != NO_UNIT && instance_recovered(instance, l2p, logical).unit == address.unit
               ? logical
               : NO_UNIT;
}

struct scheme *hybrid_create(const struct scheme_context *context, const struct hybrid_steps *steps)
{
    const struct settings *settings = context->settings;
    struct instance_shape shape = hybrid_shape(settings);
    struct hybrid *hybrid = allocate(1, sizeof *hybrid);
    *hybrid = (struct hybrid){
        .scheme = {.context = *context,
                   .lanes = shape.instances,
                   .page_data_bytes = sizeof(uint32_t),
                   .batch_pages = hybrid_keys_of(settings)->flush_pages},
        .steps = steps,
        .shape = shape,
        .instances = allocate(shape.instances, sizeof(struct instance *)),
        .keys = hybrid_keys_of(settings),
        .valid = table_create(divide_up(settings->physical_units, 64), sizeof *hybrid->valid),
    };
    if (settings->nand.any_page_order)
        hybrid->spent =
            table_create(divide_up(settings->physical_units, 64), sizeof *hybrid->spent);
    for (uint32_t number = 0; number < shape.instances; number++) {
        hybrid->instances[number] = allocate(1, steps->size);
        instance_init(hybrid->instances[number], hybrid, number);
        steps->init(hybrid->instances[number]);
    }
    return &hybrid->scheme;
}

void hybrid_destroy(struct scheme *scheme)
{
    struct hybrid *hybrid = (struct hybrid *)scheme;
    for (uint32_t number = 0; number < hybrid->shape.instances; number++) {
        hybrid->steps->release(hybrid->instances[number]);
        instance_release(hybrid->instances[number]);
        free(hybrid->instances[number]);
    }
    table_destroy(hybrid->valid);
    table_destroy(hybrid->spent);
    free(hybrid->instances);
    free(hybrid);
}

uint32_t hybrid_lane_of(const struct scheme *scheme, logical_address logical)
{
    return home_of(scheme, logical).instance->number;
}

void hybrid_write(struct scheme *scheme, struct host_page *page)
{
    struct home home = home_of(scheme, page->units[0]->record.logical);
    *(uint32_t *)page->scheme_data = home.logical;
    instance_add_page(home.instance, page);
}

bool hybrid_lookup(struct scheme *scheme, logical_address logical, struct access *access,
                   physical_address *found)
{
    (void)access;
    struct home home = home_of(scheme, logical);
    scheme->context.counters->map_hits++;
    *found = home.instance->hybrid->steps->locate(home.instance, home.logical);
    return true;
}

bool hybrid_unmap(struct scheme *scheme, logical_address logical, struct access *access)
{
    (void)access;
    struct home home = home_of(scheme, logical);
    home.instance->hybrid->steps->unmap(home.instance, home.logical);
    return true;
}

physical_address hybrid_first_valid(const struct hybrid *hybrid, uint32_t block)
{
    for (uint32_t page = 0; page < hybrid->shape.block_pages; page++) {
        physical_address address = flash_page(hybrid->scheme.context.flash, block, page);
        if (bit_test(hybrid->valid, address.unit))
            return address;
    }
    return NOWHERE;
}

bool hybrid_relocate(struct scheme *scheme, uint32_t block, enum nand_purpose why)
{
    physical_address valid = hybrid_first_valid((struct hybrid *)scheme, block);
    if (!is_mapped(valid))
        return true;
    struct instance *instance =
        home_of(scheme, flash_logical(scheme->context.flash, valid)).instance;
    if (instance->requested)
        return false;
    instance->requested = unit_pack(block);
    instance->requested_for = why;
    if (!instance->is_running)
        task_schedule(scheme->context.engine, &instance->task);
    instance->is_running = true;
    return true;
}

void hybrid_set_idle(struct scheme *scheme, bool is_idle)
{
    struct hybrid *hybrid = (struct hybrid *)scheme;
    for (uint32_t number = 0; number < hybrid->shape.instances; number++)
        hybrid->steps->set_idle(hybrid->instances[number], is_idle);
}

/* Gives the unit's logical block in order, so that one that was written whole can be switched. */
struct unit_run hybrid_neighbours(const struct scheme *scheme, logical_address logical)
{
    struct home home = home_of(scheme, logical);
    const struct instance_shape *shape = &home.instance->shape;
    return (struct unit_run){
        instance_logical(home.instance, home.logical - home.logical % shape->block_pages).unit,
        shape->is_split_high ? 1 : shape->instances, shape->block_pages};
}

void hybrid_save(const struct scheme *scheme, struct checkpoint *checkpoint)
{
    const struct hybrid *hybrid = (const struct hybrid *)scheme;
    memcpy(checkpoint->valid, hybrid->valid,
           divide_up(scheme->context.settings->physical_units, 64) * sizeof *hybrid->valid);
    for (uint32_t number = 0; number < hybrid->shape.instances; number++)
        hybrid->steps->save(hybrid->instances[number], checkpoint->block_metadata);
}

void hybrid_recover(struct scheme *scheme, struct recovered *recovered)
{
    struct hybrid *hybrid = (struct hybrid *)scheme;
    const struct flash *flash = scheme->context.flash;
    for (physical_address page = {0}; hybrid->spent && page.unit < flash->settings->physical_units;
         page.unit++) {
        if (!cells_are_programmable(&flash->cells, flash_locate(flash, page)))
            bit_set(hybrid->spent, page.unit);
    }
    for (uint32_t number = 0; number < hybrid->shape.instances; number++) {
        free_blocks_forget_all(&hybrid->instances[number]->free);
        hybrid->steps->recover(hybrid->instances[number], recovered);
    }
}

struct scheme_status hybrid_status(const struct scheme *scheme)
{
    const struct hybrid *hybrid = (const struct hybrid *)scheme;
    struct scheme_status status = {0};
    for (uint32_t number = 0; number < hybrid->shape.instances; number++) {
        status.mapped_units += hybrid->instances[number]->mapped_pages;
        hybrid->steps->add_status(hybrid->instances[number], &status);
    }
    return status;
}

void hybrid_check(struct scheme *scheme)
{
    const struct hybrid *hybrid = (const struct hybrid *)scheme;
    const struct flash *flash = scheme->context.flash;
    uint64_t mapped = 0;
    for (logical_address logical = {0}; logical.unit < flash->settings->logical_units;
         logical.unit++) {
        struct home home = home_of(scheme, logical);
        physical_address address = hybrid->steps->locate(home.instance, home.logical);
        if (!is_mapped(address))
            continue;
        ENSURE(instance_is_valid(home.instance, address) && flash_is_readable(flash, address));
        ENSURE(flash_logical(flash, address).unit == logical.unit);
        mapped++;
    }
    uint64_t valid = 0;
    for (uint64_t word = 0; word < divide_up(flash->settings->physical_units, 64); word++)
        valid += (uint64_t)__builtin_popcountll(hybrid->valid[word]);
    ENSURE(valid == mapped && mapped == hybrid_status(scheme).mapped_units);
    for (uint32_t number = 0; number < hybrid->shape.instances; number++)
        hybrid->steps->check(hybrid->instances[number]);
}
