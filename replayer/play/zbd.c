/* SPDX-License-Identifier: MIT */
#include "zbd.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report.h"

enum { MOST_ZONES = 1 << 24 };

#define NO_ZONE UINT64_MAX

/* The table */

static void make_room(zbd_table *self, uint64_t count)
{
    self->count = count;
    self->zones = allocated(calloc(count, sizeof(zbd_zone)));
    self->open = allocated(calloc(count, sizeof(uint64_t)));
}

static bool has_retired(ftl_zone zone)
{
    return zone.state == FTL_ZONE_READ_ONLY || zone.state == FTL_ZONE_OFFLINE;
}

void zbd_refresh(zbd_table *self, ftl_drive *drive)
{
    ftl_zone found;

    for (uint64_t i = 0; i < self->open_count; i++)
        self->zones[self->open[i]].opener = NULL;
    self->is_real = ftl_zone_count(drive) > 0;
    if (!self->is_real)
        return;
    if (!self->zones)
        make_room(self, ftl_zone_count(drive));
    self->open_count = 0;
    for (uint64_t i = 0; ftl_zone_report(drive, i, &found); i++) {
        self->zones[i] = (zbd_zone){
            .written_bytes = found.written_bytes,
            .is_open = found.state > FTL_ZONE_EMPTY && found.state < FTL_ZONE_FULL,
            .is_finished = found.state == FTL_ZONE_FULL,
            .is_retired = has_retired(found),
        };
        if (self->zones[i].is_open)
            self->open[self->open_count++] = i;
    }
}

void zbd_free(zbd_table *self)
{
    free(self->zones);
    free(self->open);
    *self = (zbd_table){0};
}

/* For a --workload, a filled drive's zones start full, as real ones would. fio takes them for
 * empty. */
static void imagine_zones(zbd_table *self, const workload *load, ftl_drive *drive,
                          uint64_t capacity_bytes)
{
    bool is_filled =
        !load->follows_fio && ftl_health(drive, FTL_HEALTH_ALLOCATED_BYTES) == capacity_bytes;

    if (capacity_bytes / self->shape.size_bytes > MOST_ZONES)
        refuse("zonesize makes over %d zones of this drive. Raise it", MOST_ZONES);
    make_room(self, capacity_bytes / self->shape.size_bytes);
    for (uint64_t i = 0; is_filled && i < self->count; i++)
        self->zones[i] = (zbd_zone){self->shape.capacity_bytes, .is_finished = true};
}

void zbd_start(zbd_job *self, zbd_table *table, const workload *load, ftl_drive *drive,
               uint64_t capacity_bytes)
{
    zone_shape shape = load->zones.shape;

    if (table->shape.size_bytes && (table->shape.size_bytes != shape.size_bytes ||
                                    table->shape.capacity_bytes != shape.capacity_bytes))
        refuse("all jobs with zonemode=zbd must have the same zonesize and zonecapacity");
    table->shape = shape;
    if (!table->zones)
        imagine_zones(table, load, drive, capacity_bytes);
    *self = (zbd_job){
        .table = table,
        .load = load,
        .first = load->region.offset_bytes / shape.size_bytes,
        .count = load->region.size_bytes / shape.size_bytes,
        .laps_left = load->most_laps,
        .write_zone = load->region.offset_bytes / shape.size_bytes,
        .read_bytes = load->region.offset_bytes,
    };
}

static void stop_writing(zbd_table *self, uint64_t index)
{
    zbd_zone *zone = &self->zones[index];
    uint64_t place = 0;

    if (!zone->is_open)
        return;
    while (self->open[place] != index)
        place++;
    self->open[place] = self->open[--self->open_count];
    if (zone->opener)
        zone->opener->opened--;
    zone->is_open = false;
    zone->opener = NULL;
}

static void start_writing(zbd_job *self, uint64_t index)
{
    zbd_zone *zone = &self->table->zones[index];

    if (zone->is_open)
        return;
    self->table->open[self->table->open_count++] = index;
    self->opened++;
    zone->is_open = true;
    zone->opener = self;
}

static void note_reset(zbd_table *self, uint64_t index)
{
    stop_writing(self, index);
    self->zones[index].written_bytes = 0;
    self->zones[index].is_finished = false;
}

bool zbd_is_worn_out(zbd_table *self, ftl_drive *drive, uint64_t offset_bytes)
{
    ftl_zone found;
    uint64_t index = ftl_zone_report(drive, 1, &found) ? offset_bytes / found.offset_bytes : 0;

    if (!ftl_zone_report(drive, index, &found) || !has_retired(found))
        return false;
    if (self->zones) {
        stop_writing(self, index);
        self->zones[index] = (zbd_zone){found.written_bytes, .is_retired = true};
    }
    return true;
}

/* Writes */

static uint64_t after(const zbd_job *self, uint64_t index)
{
    return index + 1 == self->first + self->count ? self->first : index + 1;
}

static uint64_t first_writable(const zbd_job *self, uint64_t index)
{
    for (uint64_t tried = 0; tried < self->count; tried++, index = after(self, index))
        if (!self->table->zones[index].is_retired)
            return index;
    return NO_ZONE;
}

/* At a limit, the draw picks among the zones that are open already. */
static uint64_t draw_zone(const zbd_job *self, uint64_t offset_bytes)
{
    const zbd_table *table = self->table;
    const zoning *words = &self->load->zones;
    uint64_t drawn = first_writable(self, offset_bytes / table->shape.size_bytes);
    bool is_at_own_limit = words->most_open_alone && self->opened >= words->most_open_alone;
    bool is_at_limit = words->shape.most_open && table->open_count >= words->shape.most_open;

    if (drawn == NO_ZONE || table->zones[drawn].is_open || !(is_at_own_limit || is_at_limit))
        return drawn;
    uint64_t start = random_next(&(random_stream){offset_bytes}) % table->open_count;
    for (uint64_t tried = 0; tried < table->open_count; tried++) {
        uint64_t index = table->open[(start + tried) % table->open_count];
        if (index - self->first < self->count)
            return index;
    }
    return drawn;
}

static void leave_zone(zbd_job *self, uint64_t index)
{
    stop_writing(self->table, index);
    self->table->zones[index].is_finished = true;
    self->write_zone = after(self, index);
    self->laps_left -= !self->load->is_random && self->write_zone == self->first;
}

static zbd_verdict adjust_write(zbd_job *self, request *item, request *command)
{
    zbd_table *table = self->table;
    uint64_t least_bytes = self->load->sizes[FTL_WRITE].least_bytes;
    uint64_t index = self->load->is_random ? draw_zone(self, item->offset_bytes)
                                           : first_writable(self, self->write_zone);

    if (index == NO_ZONE || !self->laps_left)
        return ZBD_STOP;
    zbd_zone *zone = &table->zones[index];
    uint64_t start_bytes = index * table->shape.size_bytes;
    uint64_t left_bytes = table->shape.capacity_bytes - zone->written_bytes;
    if (zone->is_finished || left_bytes < least_bytes) {
        *command = (request){.time_ns = item->time_ns, .offset_bytes = start_bytes};
        request_pack(command, zone->is_finished ? FTL_RESET_ZONE : FTL_FINISH_ZONE, 0, 0);
        item->offset_bytes =
            zone->is_finished ? start_bytes : after(self, index) * table->shape.size_bytes;
        return ZBD_PREPARE;
    }
    if (item->size_bytes > left_bytes)
        item->size_bytes = (left_bytes - left_bytes % least_bytes) & REQUEST_MAX_SIZE;
    item->offset_bytes = start_bytes + (self->load->zones.appends ? 0 : zone->written_bytes);
    start_writing(self, index);
    zone->written_bytes += item->size_bytes;
    if (zone->written_bytes == table->shape.capacity_bytes)
        leave_zone(self, index);
    if (self->load->zones.appends)
        request_pack(item, FTL_WRITE, FTL_APPEND, item->size_bytes);
    return ZBD_SUBMIT;
}

void zbd_prepared(zbd_job *self, const request *command)
{
    uint64_t index = command->offset_bytes / self->table->shape.size_bytes;

    if (request_for_drive(command, 0, 0).request.op == FTL_RESET_ZONE)
        note_reset(self->table, index);
    else
        leave_zone(self, index);
}

/* Reads */

/* Returns false if none of the job's zones holds enough. */
static bool find_data(zbd_job *self, request *item)
{
    const zbd_table *table = self->table;
    const workload *load = self->load;
    uint64_t least_bytes = load->sizes[FTL_READ].least_bytes, size_bytes = table->shape.size_bytes;
    uint64_t from_bytes = load->is_random ? item->offset_bytes : self->read_bytes;
    uint64_t index = from_bytes / size_bytes, within = from_bytes % size_bytes;

    if (!load->is_random && within + least_bytes > table->zones[index].written_bytes) {
        within = 0;
        index = after(self, index);
        self->laps_left -= index == self->first && load->read_share == 1;
    }
    for (uint64_t tried = 0; table->zones[index].written_bytes < least_bytes; tried++) {
        if (tried == self->count)
            return false;
        index = after(self, index);
        self->laps_left -=
            index == self->first && !load->is_random && load->read_share == 1 && self->laps_left;
    }
    uint64_t written_bytes = table->zones[index].written_bytes;
    if (within + least_bytes > written_bytes)
        within =
            random_next(&(random_stream){from_bytes}) % (written_bytes / least_bytes) * least_bytes;
    uint64_t left_bytes = written_bytes - within;
    if (item->size_bytes > left_bytes)
        item->size_bytes = (left_bytes - left_bytes % least_bytes) & REQUEST_MAX_SIZE;
    item->offset_bytes = index * size_bytes + within;
    /* The cursor stays in its zone, even at the end, so that leaving one is noticed above. */
    self->read_bytes = item->offset_bytes + item->size_bytes -
                       (left_bytes == item->size_bytes && written_bytes == size_bytes);
    return true;
}

static zbd_verdict adjust_read(zbd_job *self, request *item, request *command)
{
    const workload *load = self->load;

    if (find_data(self, item))
        return self->laps_left ? ZBD_SUBMIT : ZBD_STOP;
    if (!workload_makes(load, FTL_WRITE))
        refuse("zonemode=zbd reads only what has been written, and this job's zones hold nothing. "
               "Write first, or give read_beyond_wp=1%s",
               self->table->is_real || !load->follows_fio ? ", or use --precondition fill" : "");
    item->op = FTL_WRITE;
    item->fua = load->fua;
    item->size_bytes = load->sizes[FTL_WRITE].least_bytes & REQUEST_MAX_SIZE;
    return adjust_write(self, item, command);
}

zbd_verdict zbd_adjust(zbd_job *self, request *item, request *command)
{
    if (item->op == FTL_READ)
        return adjust_read(self, item, command);
    if (item->op == FTL_WRITE)
        return adjust_write(self, item, command);
    if (item->op == FTL_TRIM) {
        note_reset(self->table, item->offset_bytes / self->table->shape.size_bytes);
        if (self->table->is_real)
            request_pack(item, FTL_RESET_ZONE, 0, 0);
    }
    return ZBD_SUBMIT;
}

void zbd_refuse_load(const ftl_completion *completion)
{
    static const char *const reasons[] = {
        [FTL_ZONE_BOUNDARY_ERROR] = "it goes beyond its zone's capacity",
        [FTL_ZONE_IS_FULL] = "its zone is full",
        [FTL_ZONE_INVALID_WRITE] = "it is not at its zone's write pointer",
        [FTL_ZONE_INVALID_TRANSITION] = "its zone's state does not allow that",
    };
    bool is_over_limit = completion->status == FTL_TOO_MANY_ACTIVE_ZONES ||
                         completion->status == FTL_TOO_MANY_OPEN_ZONES;

    if (is_over_limit)
        refuse("the request at byte %" PRIu64 " needs more zones than zoned.max_%s allows. Raise "
               "that, use fewer jobs, or give each a job_max_open_zones",
               completion->offset_bytes,
               completion->status == FTL_TOO_MANY_OPEN_ZONES ? "open" : "active");
    refuse(
        "the zoned drive refused the request at byte %" PRIu64 ": %s. A trace must come from a "
        "drive with this zoned.size and zoned.capacity, and show its resets. Replay any other on "
        "ftl.scheme=page, or use a --workload with zonemode=zbd",
        completion->offset_bytes, reasons[completion->status]);
}
