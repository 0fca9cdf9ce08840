/* SPDX-License-Identifier: MIT */
#include "crash_state.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "play/marks.h"
#include "report.h"
#include "setup.h"

enum { CHUNK_BYTES = 1 << 18 };

typedef struct builder {
    ftl_drive *drive;
    int data;
    ftl_status status; /* of the last request */
    uint64_t now_ns;
    XXH3_state_t *digest;
    bool is_readable;
    char given[CHUNK_BYTES], found[CHUNK_BYTES];
} builder;

typedef enum step_kind {
    WRITE,
    SPOIL,
    MANAGE,
    PROBE,
    DIGEST,
    SAVE,
    RESET,
    FINISH,
    FINISH_IF_ACTIVE
} step_kind;

static const char *const step_names[] = {"write", "spoil", "manage", "probe",           "digest",
                                         "save",  "reset", "finish", "finish if active"};

typedef struct step {
    step_kind kind;
    uint64_t offset_bytes, size_bytes;
    off_t data_at; /* negative for zeroes */
    char order[FTL_ORDER_TEXT_BYTES];
} step;

static void note_status(void *owner, const ftl_completion *completion)
{
    ((builder *)owner)->status = completion->status;
}

static void perform(builder *self, ftl_request work)
{
    uint64_t offset_bytes = work.offset_bytes;

    if (ftl_submit(self->drive, &work, self->now_ns) != FTL_OK)
        fail("the drive refused %" PRIu64 " bytes at %" PRIu64, work.size_bytes, offset_bytes);
    self->now_ns = ftl_run_until_completion(self->drive);
    if (self->status == FTL_READ_ONLY)
        fail("the drive turned read-only while a state was made. Lower the fault.* keys, or use "
             "--states drive");
    if (self->status > FTL_READ_ONLY && work.op != FTL_READ)
        fail("the zone at byte %" PRIu64 " refused a change while a state was made: it has worn "
             "out, or host.arbitration reordered its appends. Use --states drive",
             offset_bytes);
    self->is_readable &= self->status == FTL_OK;
}

/* Lets a recovery or a sanitize end. */
static void settle(builder *self)
{
    while (ftl_next_event(self->drive) != FTL_NEVER)
        ftl_run_until(self->drive, self->now_ns = ftl_next_event(self->drive));
}

/* Returns whether the range holds the given bytes, if the step asks that. */
static bool take_step(builder *self, step todo)
{
    bool holds = true;

    for (uint64_t done = 0; holds && done < todo.size_bytes; done += CHUNK_BYTES) {
        size_t size = todo.size_bytes - done < CHUNK_BYTES ? todo.size_bytes - done : CHUNK_BYTES;
        if (todo.data_at >= 0 &&
            pread(self->data, self->given, size, todo.data_at + (off_t)done) != (ssize_t)size)
            fail("the work's history is cut short. Is the disk full?");
        if (todo.kind == PROBE && todo.data_at < 0)
            memset(self->given, 0, size);
        perform(self, (ftl_request){todo.kind == WRITE ? FTL_WRITE : FTL_READ, 0,
                                    todo.offset_bytes + done, size,
                                    todo.kind == WRITE ? self->given : self->found, NULL});
        if (todo.kind == DIGEST)
            XXH3_128bits_update(self->digest, self->found, size);
        else if (todo.kind == PROBE)
            holds = !memcmp(self->given, self->found, size);
    }
    return holds;
}

static bool read_step(step *next)
{
    json_t *line = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL);
    json_int_t offset_bytes = 0, size_bytes = 0, data_at = -1;
    const char *name = "", *order = "";

    if (!line && feof(stdin))
        return false;
    json_unpack(line, "{ss s?s s?I s?I s?I}", "step", &name, "order", &order, "offset_bytes",
                &offset_bytes, "size_bytes", &size_bytes, "data_at", &data_at);
    *next = (step){WRITE, (uint64_t)offset_bytes, (uint64_t)size_bytes, data_at, ""};
    snprintf(next->order, sizeof(next->order), "%s", order);
    while (strcmp(name, step_names[next->kind]) != 0)
        if (next->kind++ == FINISH_IF_ACTIVE)
            fail("a crash state has no step '%s'", name);
    json_decref(line);
    return true;
}

static void change_zone(builder *self, step todo, uint64_t zone_bytes)
{
    ftl_zone zone = {0};
    bool is_active = ftl_zone_report(self->drive, todo.offset_bytes / zone_bytes, &zone) &&
                     zone.state > FTL_ZONE_EMPTY && zone.state < FTL_ZONE_FULL;

    if (is_active || (todo.kind != FINISH_IF_ACTIVE && zone.state <= FTL_ZONE_FULL))
        perform(self, (ftl_request){todo.kind == RESET ? FTL_RESET_ZONE : FTL_FINISH_ZONE,
                                    .offset_bytes = todo.offset_bytes});
}

static json_t *digest_to_json(const builder *self)
{
    ftl_zone zone;

    /* Whether a zone is open does not outlive the power. */
    for (uint64_t index = 0; ftl_zone_report(self->drive, index, &zone); index++) {
        uint64_t kept[] = {zone.written_bytes, zone.state >= FTL_ZONE_FULL ? zone.state : 0};
        XXH3_128bits_update(self->digest, kept, sizeof(kept));
    }
    for (uint32_t nsid = 1; nsid <= FTL_MAX_NAMESPACES; nsid++) {
        const ftl_namespace *namespace = ftl_find_namespace(self->drive, nsid);
        XXH3_128bits_update(self->digest, namespace ? namespace : &(ftl_namespace){0},
                            sizeof(*namespace));
    }
    XXH128_hash_t hash = XXH3_128bits_digest(self->digest);

    return self->is_readable ? json_sprintf("%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64)
                             : json_null();
}

char *crash_state(const options *chosen)
{
    setup drive = setup_resolve(&chosen->drive, NULL);
    builder *self = allocated(calloc(1, sizeof(*self)));
    json_t *held = json_array();
    ftl_error error;

    if ((self->data = open(chosen->data, O_RDONLY)) < 0)
        fail("cannot read %s: %s", chosen->data, strerror(errno));
    self->drive = setup_drive(&drive, note_status, self);
    if (ftl_sanitize_report(self->drive).is_running)
        settle(self);
    self->digest = allocated(XXH3_createState());
    self->is_readable = true;
    XXH3_128bits_reset(self->digest);
    for (step next; read_step(&next);) {
        if (next.kind <= SPOIL && next.data_at < 0) {
            bool spoils = next.kind == SPOIL;
            perform(self,
                    (ftl_request){spoils || setup_is_zoned(&drive) ? FTL_WRITE_ZEROES : FTL_TRIM,
                                  spoils ? FTL_UNCORRECTABLE : 0, next.offset_bytes,
                                  .size_bytes = next.size_bytes});
        } else if (next.kind == MANAGE) {
            settle(self);
            give_order(self->drive, next.order);
            settle(self);
        } else if (next.kind >= RESET) {
            change_zone(self, next, ftl_config_number(drive.config, "zoned.size"));
        } else if (next.kind == SAVE) {
            if (!ftl_drive_save_as(self->drive, chosen->save_as, &error))
                fail("%s", error.message);
        } else if (next.kind == PROBE) {
            json_array_append_new(held, json_boolean(take_step(self, next)));
        } else {
            take_step(self, next);
        }
    }
    json_t *answer = json_pack("{so so}", "digest", digest_to_json(self), "held", held);
    char *text = json_dumps(answer, 0);

    json_decref(answer);
    XXH3_freeState(self->digest);
    ftl_drive_free(self->drive);
    ftl_config_free(drive.config);
    close(self->data);
    free(self);
    return text;
}
