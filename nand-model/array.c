/* SPDX-License-Identifier: MIT */
#include "die.h"

#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

static void issue_next(struct timer *timer);

static void empty_queues(struct nand_array *array)
{
    const struct nand_part *part = array->part;
    list_init(&array->unissued);
    array->unstarted = NULL;
    array->issue_timer.fire = issue_next;
    for (uint32_t channel = 0; channel < part->channels; channel++) {
        array->channels[channel] = (struct nand_channel){0};
        list_init(&array->channels[channel].waiting);
    }
    for (uint32_t number = 0; number < nand_die_count(part); number++) {
        struct nand_die *die = &array->dies[number];
        uint64_t chip = number / part->dies;
        array->chips[chip] = (struct nand_chip){0};
        *die = (struct nand_die){
            .array = array,
            .channel = &array->channels[chip / part->ways],
            .chip = &array->chips[chip],
        };
        die->commands[0] = die->commands[1] = (struct command){
            .timer.fire = command_end_phase, .die = die, .array = array, .events = array->events};
        list_init(&die->reads);
        list_init(&die->writes);
    }
}

void nand_array_init(struct nand_array *array, struct nand_cells *cells, struct event_queue *events,
                     nand_done_fn *on_done, void *context)
{
    const struct nand_part *part = cells->part;
    *array = (struct nand_array){
        .part = part,
        .cells = cells,
        .events = events,
        .on_done = on_done,
        .context = context,
        .random = cells->seed,
        .has_plain_times = part->bits_per_cell <= 1 && !part->time_variation &&
                           !part->faults.read_retries && !part->partial_read_ns &&
                           !part->full_pages,
        .can_suspend = part->erase_suspend || part->program_suspend,
        .plane_count = nand_plane_count(part),
        .planes = allocate(nand_plane_count(part), sizeof *array->planes),
        .dies = allocate(nand_die_count(part), sizeof *array->dies),
        .channels = allocate(part->channels, sizeof *array->channels),
        .chips = allocate(part->channels * part->ways, sizeof *array->chips),
    };
    array->has_plain_cells = array->has_plain_times;
    empty_queues(array);
    for (uint32_t plane = 0; plane < array->plane_count; plane++) {
        uint32_t die = plane / (uint32_t)part->planes;
        array->planes[plane].die_number = die;
        array->planes[plane].die =
            &array->dies[part->die_interleave ? die : die - die % part->dies];
    }
}

void nand_array_schedule_by(struct nand_array *array, ftl_policy *scheduler)
{
    array->scheduler = scheduler;
    array->shows_queue = !scheduler->type->scheduler->pick;
}

void nand_array_destroy(struct nand_array *array)
{
    free(array->planes);
    free(array->dies);
    free(array->channels);
    free(array->chips);
}

static void stop_all_holders(struct busy_clock *clock, uint64_t now_ns)
{
    for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++) {
        clock->offset_ns[traffic] = busy_ns(clock, traffic, now_ns);
        clock->holders[traffic] = 0;
    }
}

void nand_array_halt(struct nand_array *array)
{
    empty_queues(array);
    stop_all_holders(&array->all_dies, array->events->now_ns);
    stop_all_holders(&array->all_channels, array->events->now_ns);
}

void nand_array_reset_counters(struct nand_array *array)
{
    array->counters = (struct nand_counters){0};
    for (struct nand_plane *plane = array->planes; plane < array->planes + array->plane_count;
         plane++) {
        memset(plane->operations, 0, sizeof plane->operations);
        for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
            plane->uncounted_ns[traffic] =
                busy_ns(&plane->die->clock, traffic, array->events->now_ns);
    }
}

struct nand_saved_counters {
    struct nand_counters counters;
    struct saved_plane {
        uint64_t operations[NAND_KINDS];
        uint64_t counted_ns[NAND_CLASSES];
    } planes[];
};

struct nand_saved_counters *nand_array_save_counters(const struct nand_array *array)
{
    struct nand_saved_counters *saved =
        allocate(1, sizeof *saved + array->plane_count * sizeof(struct saved_plane));
    saved->counters = array->counters;
    for (uint32_t index = 0; index < array->plane_count; index++) {
        const struct nand_plane *plane = &array->planes[index];
        memcpy(saved->planes[index].operations, plane->operations, sizeof plane->operations);
        for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
            saved->planes[index].counted_ns[traffic] =
                nand_die_busy_ns(array, index / array->part->planes, traffic);
    }
    return saved;
}

void nand_array_restore_counters(struct nand_array *array, const struct nand_saved_counters *saved)
{
    nand_array_reset_counters(array);
    array->counters = saved->counters;
    for (uint32_t index = 0; index < array->plane_count; index++) {
        struct nand_plane *plane = &array->planes[index];
        memcpy(plane->operations, saved->planes[index].operations, sizeof plane->operations);
        for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
            plane->uncounted_ns[traffic] -=
                min_u64(saved->planes[index].counted_ns[traffic], plane->uncounted_ns[traffic]);
    }
}

uint64_t nand_die_busy_ns(const struct nand_array *array, uint32_t die, enum nand_class traffic)
{
    const struct nand_plane *plane = &array->planes[die * array->part->planes];
    uint64_t total_ns = busy_ns(&plane->die->clock, traffic, array->events->now_ns);
    /* A power cut sets the clock back. */
    return total_ns - min_u64(plane->uncounted_ns[traffic], total_ns);
}

void start_in_cells(struct nand_array *array, enum nand_kind kind, struct nand_address address,
                    const struct nand_address *source)
{
    switch (kind) {
    case NAND_READ:
        cells_read(array->cells, address);
        break;
    case NAND_COPY_BACK:
        if (!nand_can_copy_back(array, *source, address))
            cells_breach(array->cells, address,
                         "copy-back needs a part that has it, one plane, and a legal page parity");
        cells_read(array->cells, *source);
        cells_start_program(array->cells, address);
        break;
    case NAND_PROGRAM:
        cells_start_program(array->cells, address);
        break;
    case NAND_PARTIAL_PROGRAM:
        cells_program_partly(array->cells, address);
        break;
    default:
        cells_start_erase(array->cells, address.block);
    }
}

void finish_in_cells(struct nand_array *array, enum nand_kind kind, struct nand_address address)
{
    if (kind == NAND_ERASE)
        cells_finish_erase(array->cells, address.block);
    else if (kind == NAND_PROGRAM || kind == NAND_COPY_BACK)
        cells_finish_program(array->cells, address);
}

void nand_apply(struct nand_array *array, enum nand_kind kind, struct nand_address address,
                struct nand_address source)
{
    start_in_cells(array, kind, address, &source);
    finish_in_cells(array, kind, address);
}

/* Until an operation starts, `behind_ns` holds its waits so far, less its die's clock. */
static void enqueue(struct nand_array *array, struct nand_op *op)
{
    struct nand_die *die = array->planes[op->plane].die;
    op->queued_ns = array->events->now_ns;
    op->trigger = array->events->trigger;
    op->ticket = array->tickets++;
    for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
        op->spent.behind_ns[traffic] -= busy_ns(&die->clock, traffic, op->queued_ns);
    list_append(op->kind == NAND_READ ? &die->reads : &die->writes, &op->link);
    bool may_suspend = array->can_suspend && op->kind == NAND_READ && op->traffic == NAND_HOST;
    if (may_suspend)
        die->waiting_host_reads++;
    die_dispatch(die);
    if (may_suspend)
        die_consider_suspending(die);
}

/* The wait to be issued goes to whatever held up the operations ahead. */
OFF_THE_HOT_PATH static void issue_next(struct timer *timer)
{
    struct nand_array *array = CONTAINER_OF(timer, struct nand_array, issue_timer);
    struct nand_op *op = array->unstarted =
        CONTAINER_OF(array->unissued.next, struct nand_op, link);
    list_remove(&op->link);
    uint64_t left_ns = array->events->now_ns - op->submitted_ns;
    for (enum nand_class traffic = NAND_CLASSES - 1; traffic > NAND_HOST; traffic--) {
        uint64_t *behind_ns = &op->spent.behind_ns[traffic];
        *behind_ns = min_u64(array->held_up_ns[traffic] - *behind_ns, left_ns);
        array->inherited_ns[traffic] = *behind_ns;
        left_ns -= *behind_ns;
    }
    op->spent.behind_ns[NAND_HOST] = left_ns;
    enqueue(array, op);
}

OFF_THE_HOT_PATH void note_started(struct nand_array *array, const struct nand_op *op)
{
    if (op != array->unstarted)
        return;
    for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
        array->held_up_ns[traffic] += op->spent.behind_ns[traffic] - array->inherited_ns[traffic];
    array->unstarted = NULL;
    if (!list_is_empty(&array->unissued))
        timer_arm(array->events, &array->issue_timer, 0);
}

void nand_submit(struct nand_array *array, struct nand_op *op)
{
    op->plane = op->address.block % array->plane_count;
    op->is_closed = false;
    op->submitted_ns = array->events->now_ns;
    op->spent = (struct nand_time){0};
    if (!array->part->issues_in_order || op->traffic != NAND_HOST) {
        enqueue(array, op);
        return;
    }
    op->queued_ns = TIME_NEVER;
    memcpy(op->spent.behind_ns, array->held_up_ns, sizeof array->held_up_ns);
    if (!array->unstarted && list_is_empty(&array->unissued))
        timer_arm(array->events, &array->issue_timer, 0);
    list_append(&array->unissued, &op->link);
}

bool nand_plane_is_idle(const struct nand_array *array, uint32_t plane)
{
    return !array->planes[plane].die->current;
}

uint32_t nand_die_load(const struct nand_array *array, uint32_t plane)
{
    const struct nand_die *die = array->planes[plane].die;
    const struct command *commands[] = {die->current, die->next, die->suspended};
    uint32_t count = list_length(&die->reads) + list_length(&die->writes);
    for (size_t index = 0; index < COUNT_OF(commands); index++)
        count += commands[index] ? commands[index]->op_count : 0;
    return count;
}

bool nand_channel_is_idle(const struct nand_array *array, uint32_t channel)
{
    return !array->channels[channel].is_held;
}

bool nand_can_pair(const struct nand_array *array, struct nand_address a, struct nand_address b)
{
    if (!array->part->multi_plane || a.page != b.page)
        return false;
    uint32_t plane_a = a.block % array->plane_count;
    uint32_t plane_b = b.block % array->plane_count;
    return plane_a != plane_b &&
           array->planes[plane_a].die_number == array->planes[plane_b].die_number &&
           (!array->part->multi_plane_same_block ||
            cells_home(array->cells, a.block) - plane_a ==
                cells_home(array->cells, b.block) - plane_b);
}

bool nand_can_copy_back(const struct nand_array *array, struct nand_address source,
                        struct nand_address destination)
{
    return array->part->copy_back &&
           source.block % array->plane_count == destination.block % array->plane_count &&
           (!array->part->copy_back_same_parity || source.page % 2 == destination.page % 2);
}
