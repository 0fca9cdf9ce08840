/* SPDX-License-Identifier: MIT */
/* FTL-MM: which instance has a logical page. Division stands in for the paper's address bits. */
#include "schemes/hybrid/hybrid.h"

#include "support/fatal.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

struct home {
    struct chip *chip;
    uint32_t logical;
};

/* Instances are numbered as the address's two fields count: WC has the channel in its low part. */
static struct home home_of(const struct scheme *scheme, logical_address logical)
{
    const struct hybrid *hybrid = (const struct hybrid *)scheme;
    uint32_t chips = hybrid->shape.instances;
    uint32_t pages = hybrid->shape.logical_blocks * hybrid->shape.block_pages;
    if (hybrid->shape.is_split_high)
        return (struct home){hybrid->chips[logical.unit / pages], logical.unit % pages};
    return (struct home){hybrid->chips[logical.unit % chips], logical.unit / chips};
}

logical_address chip_logical(const struct chip *chip, uint32_t logical)
{
    const struct chip_shape *shape = &chip->shape;
    uint64_t unit =
        shape->is_split_high
            ? (uint64_t)chip->number * shape->logical_blocks * shape->block_pages + logical
            : (uint64_t)logical * shape->instances + chip->number;
    return (logical_address){(uint32_t)min_u64(unit, NO_UNIT)};
}

uint32_t chip_logical_at(const struct chip *chip, physical_address address)
{
    if (!chip_is_valid(chip, address) && !flash_is_readable(chip->flash, address))
        return NO_UNIT;
    return home_of(&chip->hybrid->scheme, flash_logical(chip->flash, address)).logical;
}

physical_address chip_newest(const struct chip *chip, const uint32_t *newest, uint32_t logical)
{
    uint32_t unit = chip_logical(chip, logical).unit;
    return unit < chip->flash->settings->logical_units
               ? (physical_address){unit_unpack(newest[unit])}
               : NOWHERE;
}

struct scheme *hybrid_create(const struct scheme_context *context, const struct hybrid_steps *steps)
{
    const struct settings *settings = context->settings;
    struct chip_shape shape = hybrid_shape(settings);
    struct hybrid *hybrid = allocate(1, sizeof *hybrid);
    *hybrid = (struct hybrid){
        .scheme = {.context = *context,
                   .lanes = shape.instances,
                   .page_data_bytes = sizeof(uint32_t),
                   .batch_pages = hybrid_keys_of(settings)->flush_pages},
        .steps = steps,
        .shape = shape,
        .chips = allocate(shape.instances, sizeof(struct chip *)),
        .valid = table_create(divide_up(settings->physical_units, 64), sizeof *hybrid->valid),
    };
    for (uint32_t number = 0; number < shape.instances; number++) {
        hybrid->chips[number] = allocate(1, steps->size);
        chip_init(hybrid->chips[number], hybrid, number);
        steps->init(hybrid->chips[number]);
    }
    return &hybrid->scheme;
}

void hybrid_destroy(struct scheme *scheme)
{
    struct hybrid *hybrid = (struct hybrid *)scheme;
    for (uint32_t number = 0; number < hybrid->shape.instances; number++) {
        hybrid->steps->release(hybrid->chips[number]);
        chip_release(hybrid->chips[number]);
        free(hybrid->chips[number]);
    }
    table_destroy(hybrid->valid);
    free(hybrid->chips);
    free(hybrid);
}

uint32_t hybrid_lane_of(const struct scheme *scheme, logical_address logical)
{
    return home_of(scheme, logical).chip->number;
}

void hybrid_write(struct scheme *scheme, struct host_page *page)
{
    struct home home = home_of(scheme, page->units[0]->record.logical);
    *(uint32_t *)page->scheme_data = home.logical;
    chip_add_page(home.chip, page);
}

bool hybrid_lookup(struct scheme *scheme, logical_address logical, struct access *access,
                   physical_address *found)
{
    (void)access;
    struct home home = home_of(scheme, logical);
    scheme->context.counters->map_hits++;
    *found = home.chip->hybrid->steps->locate(home.chip, home.logical);
    return true;
}

bool hybrid_unmap(struct scheme *scheme, logical_address logical, struct access *access)
{
    (void)access;
    struct home home = home_of(scheme, logical);
    home.chip->hybrid->steps->unmap(home.chip, home.logical);
    return true;
}

void hybrid_set_idle(struct scheme *scheme, bool is_idle)
{
    struct hybrid *hybrid = (struct hybrid *)scheme;
    for (uint32_t number = 0; number < hybrid->shape.instances; number++)
        hybrid->steps->set_idle(hybrid->chips[number], is_idle);
}

/* Its logical block, in order of offset, so that a block that was written whole can be switched. */
struct unit_run hybrid_neighbours(const struct scheme *scheme, logical_address logical)
{
    struct home home = home_of(scheme, logical);
    const struct chip_shape *shape = &home.chip->shape;
    return (struct unit_run){
        chip_logical(home.chip, home.logical - home.logical % shape->block_pages).unit,
        shape->is_split_high ? 1 : shape->instances, shape->block_pages};
}

void hybrid_save(const struct scheme *scheme, struct checkpoint *checkpoint)
{
    const struct hybrid *hybrid = (const struct hybrid *)scheme;
    memcpy(checkpoint->valid, hybrid->valid,
           divide_up(scheme->context.settings->physical_units, 64) * sizeof *hybrid->valid);
    for (uint32_t number = 0; number < hybrid->shape.instances; number++)
        hybrid->steps->save(hybrid->chips[number], checkpoint->notes);
}

void hybrid_recover(struct scheme *scheme, struct findings *findings)
{
    struct hybrid *hybrid = (struct hybrid *)scheme;
    for (uint32_t number = 0; number < hybrid->shape.instances; number++) {
        free_blocks_forget_all(&hybrid->chips[number]->free);
        hybrid->steps->recover(hybrid->chips[number], findings);
    }
}

struct scheme_status hybrid_status(const struct scheme *scheme)
{
    const struct hybrid *hybrid = (const struct hybrid *)scheme;
    struct scheme_status status = {0};
    for (uint32_t number = 0; number < hybrid->shape.instances; number++) {
        status.mapped_units += hybrid->chips[number]->mapped_pages;
        hybrid->steps->add_status(hybrid->chips[number], &status);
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
        physical_address address = hybrid->steps->locate(home.chip, home.logical);
        if (!is_mapped(address))
            continue;
        ENSURE(chip_is_valid(home.chip, address) && flash_is_readable(flash, address));
        ENSURE(flash_logical(flash, address).unit == logical.unit);
        mapped++;
    }
    uint64_t valid = 0;
    for (uint64_t word = 0; word < divide_up(flash->settings->physical_units, 64); word++)
        valid += (uint64_t)__builtin_popcountll(hybrid->valid[word]);
    ENSURE(valid == mapped && mapped == hybrid_status(scheme).mapped_units);
    for (uint32_t number = 0; number < hybrid->shape.instances; number++)
        hybrid->steps->check(hybrid->chips[number]);
}
