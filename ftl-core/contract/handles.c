/* SPDX-License-Identifier: MIT */
#include "contract/handles.h"

#include "support/memory.h"

CHOICES(isolations, "initial", "persistent")
CONDITION(has_handles, struct fdp_keys, keys->handles > 0, "with fdp.handles above 0");

static const struct option keys[] = {
    {KEY("fdp.handles", struct fdp_keys, handles, COUNT, "0"), RANGE(0, FTL_MAX_HANDLES),
     .is_fixed = true, .is_feature = true,
     .help = "Reclaim unit handles of Flexible Data Placement, each a write stream; 0 is no FDP."},
    {KEY("fdp.isolation", struct fdp_keys, is_persistent, CHOICE, "initial"), .is_fixed = true,
     .choice = isolations, .condition = &has_handles,
     .help = "Whether GC may mix the handles' data, or keeps a stream for each."},
    {0},
};

static void report(struct figures *out, const void *own, const struct settings *settings)
{
    const struct handle_counters *counters = own;
    for (uint32_t handle = 0; handle < fdp_keys_of(settings)->handles; handle++, counters++) {
        figures_enter(out, "handles.%u.", handle);
        put_count(out, "host_bytes", counters->host_bytes);
        put_count(out, "media_bytes", counters->media_bytes);
        put_ratio(out, "write_amplification", counters->media_bytes, counters->drained_bytes);
        put_count(out, "drained_bytes", counters->drained_bytes);
    }
}

const struct module fdp_module = {
    .applies = "to page-level schemes",
    .keys = keys,
    .keys_size = sizeof(struct fdp_keys),
    .counters_size = FTL_MAX_HANDLES * sizeof(struct handle_counters),
    .report = report,
};

uint64_t handles_table_bytes(const struct settings *settings)
{
    return fdp_keys_of(settings)->handles ? settings->logical_units : 0;
}

void handles_init(struct handles *handles, const struct settings *settings,
                  const struct counter_store *counters)
{
    *handles = (struct handles){
        .settings = settings,
        .count = (uint32_t)fdp_keys_of(settings)->handles,
        .counters = counters_of(counters, &fdp_module),
    };
    if (handles->count)
        handles->last_writers = table_create(handles_table_bytes(settings), 1);
}

void handles_destroy(struct handles *handles)
{
    table_destroy(handles->last_writers);
}

void handles_note_write(struct handles *handles, const struct host_page *page)
{
    for (uint32_t slot = 0; slot < page->count; slot++) {
        handles->last_writers[page->units[slot]->record.logical.unit] = (uint8_t)page->stream;
        handles->counters[page->stream].drained_bytes += page->units[slot]->host_bytes;
    }
    handles->counters[page->stream].media_bytes +=
        handles->settings->units_per_page * handles->settings->unit_bytes;
}

void handles_note_copy(struct handles *handles, const struct flash *flash, physical_address page,
                       uint32_t units)
{
    uint8_t handle = 0;
    for (uint32_t slot = 0; slot < flash->units_per_page; slot++, page.unit++) {
        if (slot < units)
            handle = handles->last_writers[flash_logical(flash, page).unit];
        handles->counters[handle].media_bytes += handles->settings->unit_bytes;
    }
}

void handles_announce(const struct handles *handles, ftl_placement_event event)
{
    if (handles->on_event)
        handles->on_event(handles->context, &event);
}
