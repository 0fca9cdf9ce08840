/* SPDX-License-Identifier: MIT */
/* A command's way through its phases, and the account of where its operations' time goes. */
#include "die.h"

static void enter_cells(struct command *command, enum phase phase);
static void enter_bus(struct command *command, enum phase phase);
static void enter_last(struct command *command);

/* Operations */

static void add_op(struct command *command, struct nand_op *op)
{
    struct nand_die *die = command->die;
    struct nand_time *spent = &op->spent;
    uint64_t now_ns = now_of(command);
    for (enum nand_class traffic = 0; traffic < NAND_CLASSES; traffic++)
        spent->behind_ns[traffic] += busy_ns(&die->clock, traffic, now_ns);
    if (command->array->part->die_batches)
        chip_charge_wait(die, op);
    if (op->traffic == NAND_HOST) {
        uint64_t own_ns = run_own_wait(&die->run, op->owner, op->queued_ns, now_ns);
        own_ns = min_u64(own_ns, spent->behind_ns[NAND_HOST]);
        spent->behind_ns[NAND_HOST] -= own_ns;
        spent->cell_ns = min_u64(own_ns, die->run.cell_ns);
        spent->bus_ns = own_ns - spent->cell_ns;
        if (die->waiting_host_reads > 0 && op->kind == NAND_READ)
            die->waiting_host_reads--;
        die->array->counters.host_operations[op->kind]++;
        die->array->counters.host_queued_ns[op->kind] += now_ns - op->submitted_ns;
    }
    list_append(&command->ops, &op->link);
    command->op_count++;
    start_in_cells(die->array, op->kind, op->address, &op->source);
}

static bool another_chip_works(const struct command *command)
{
    const uint64_t *working = command->array->all_dies.holders;
    return command->kind == NAND_ERASE &&
           working[NAND_HOST] + working[NAND_GC] + working[NAND_MAP] >
               command->die->chip->working_dies;
}

static void close_command(struct command *command)
{
    struct nand_counters *counters = &command->array->counters;
    uint32_t count = command->op_count;
    if (command->array->unstarted)
        note_started(command->array, first_op(command));
    FOR_EACH_OP_OF (op, command)
        op->is_closed = true;
    command->is_hidden = another_chip_works(command);
    counters->started[command->kind] += count;
    if (count > 1) {
        counters->multi_plane_commands++;
        counters->in_multi_plane[command->kind] += count;
        counters->both[command->kind] += command->is_interleaved ? count : 0;
    }
    if (command->is_interleaved)
        counters->interleaved[command->kind] += count;
    if (command->is_cached)
        counters->cached[command->kind] += count;
}

static void report(struct nand_array *array, struct nand_op *op)
{
    array->counters.operations[op->kind]++;
    array->planes[op->plane].operations[op->kind]++;
    array->on_done(array->context, op);
}

/* Phases */

static void occupy_die(struct command *command)
{
    struct nand_die *die = command->die;
    die->current = command;
    busy_start(&die->clock, command->traffic, now_of(command));
    busy_start(&die->array->all_dies, command->traffic, now_of(command));
    if (die->chip->working_dies++ == 0)
        die->chip->busy_since_ns = now_of(command);
}

static void retire(struct command *command)
{
    struct nand_die *die = command->die;
    struct command *next = die->next;
    uint64_t now_ns = now_of(command);
    die->current = next;
    die->next = NULL;
    if (!next) {
        busy_stop(&die->clock, command->traffic, now_ns);
        busy_stop(&die->array->all_dies, command->traffic, now_ns);
        die->run.end_ns = now_ns;
        if (--die->chip->working_dies == 0 &&
            (die->array->part->die_batches || die->array->on_idle))
            chip_end_batch(die, command->traffic);
    } else if (next->is_parked) {
        next->is_parked = false;
        FOR_EACH_OP (op, &next->ops) {
            if (!op->owner || op->owner != command->owner)
                op->spent.behind_ns[op->traffic] += now_ns - next->since_ns;
            else if (op->kind == NAND_READ)
                op->spent.bus_ns += now_ns - next->since_ns;
            else
                op->spent.cell_ns += now_ns - next->since_ns;
        }
        enter_last(next);
    }
    die_dispatch(die);
}

static void end_input(struct command *command)
{
    struct nand_op *partner = scheduler_take_partner(command);
    if (partner) {
        add_op(command, partner);
        channel_transfer(command);
        return;
    }
    close_command(command);
    command->die->chip->inputs--;
    channel_release(command);
    if (command->kind == NAND_READ)
        enter_cells(command, PHASE_CELL);
    else if (command->kind == NAND_COPY_BACK)
        enter_cells(command, PHASE_FETCH);
    else
        enter_last(command);
}

static void end_output(struct command *command)
{
    struct nand_array *array = command->array;
    struct nand_op *op = first_op(command);
    list_remove(&op->link);
    if (list_is_empty(&command->ops)) {
        channel_release(command);
        retire(command);
    } else {
        channel_transfer(command);
    }
    report(array, op);
}

/* The die is free before anyone hears of it, so that what they submit next sees its true state. */
static void end_write(struct command *command)
{
    struct nand_array *array = command->array;
    struct list done;
    list_append(&command->ops, &done);
    list_remove(&command->ops);
    FOR_EACH_OP (op, &done) {
        if (!op->fails)
            finish_in_cells(array, op->kind, op->address);
    }
    if (command->is_hidden && another_chip_works(command))
        array->counters.hidden_erases += command->op_count;
    retire(command);
    for (struct nand_op *op; (op = LIST_FIRST(&done, struct nand_op, link));) {
        list_remove(&op->link);
        report(array, op);
    }
}

/* Tells the observer of a stretch of the present phase. */
OFF_THE_HOT_PATH static void announce(const struct command *command, uint64_t start_ns,
                                      uint64_t end_ns, bool is_held)
{
    bool in_cells = command->phase >= PHASE_FETCH;
    const struct nand_array *array = command->array;
    const struct nand_op *op = command->phase == PHASE_INPUT ? last_op(command) : first_op(command);
    struct nand_phase phase = {
        .command = command->ticket,
        .start_ns = start_ns,
        .end_ns = end_ns,
        .die = op->plane / (uint32_t)array->part->planes,
        .row = op->address.block / array->plane_count,
        .page = op->address.page,
        .kind = (uint8_t)command->kind,
        .traffic = (uint8_t)command->traffic,
        .purpose = is_held ? NAND_HELD : op->purpose,
        .planes = (uint8_t)(in_cells ? command->op_count : 1),
        .in_cells = in_cells,
    };
    if (phase.start_ns < phase.end_ns)
        array->events->trigger = array->on_phase(array->observer, &phase, op);
}

static void watch_phase(struct command *command, uint64_t elapsed_ns)
{
    uint64_t held_ns = command->hold_left_ns ? supply_take_wait(command) : 0;
    if (command->array->supply)
        supply_add_work(command, elapsed_ns - held_ns);
    if (!command->array->on_phase)
        return;
    if (held_ns)
        announce(command, command->since_ns, command->since_ns + held_ns, true);
    announce(command, command->since_ns + held_ns, now_of(command), false);
}

/* Counts the time since the phase began as the command's work: once, for any number of planes. */
static void charge_phase(struct command *command)
{
    uint64_t elapsed_ns = now_of(command) - command->since_ns;
    bool in_cells = command->phase >= PHASE_FETCH;
    FOR_EACH_OP_OF (op, command)
        *(in_cells ? &op->spent.cell_ns : &op->spent.bus_ns) += elapsed_ns;
    if (in_cells)
        command->die->run.cell_ns += elapsed_ns;
    command->array->counters.work_ns += elapsed_ns;
    if (first_op(command)->meter_ns)
        *first_op(command)->meter_ns += elapsed_ns;
    if (__builtin_expect(command->array->is_watched, 0))
        watch_phase(command, elapsed_ns);
}

HOT_PATH void command_end_phase(struct timer *timer)
{
    struct command *command = CONTAINER_OF(timer, struct command, timer);
    charge_phase(command);
    switch (command->phase) {
    case PHASE_INPUT:
        end_input(command);
        break;
    case PHASE_FETCH:
        enter_bus(command, PHASE_REDIRECT);
        break;
    case PHASE_REDIRECT:
        channel_release(command);
        enter_last(command);
        break;
    case PHASE_CELL:
        if (command->kind == NAND_READ)
            enter_last(command);
        else
            end_write(command);
        break;
    case PHASE_OUTPUT:
        end_output(command);
        break;
    case PHASE_SUSPEND:
        command->since_ns = now_of(command);
        command->die->suspended = command;
        command->die->reads_in_suspension = 0;
        retire(command);
    }
}

/* Suspension */

OFF_THE_HOT_PATH void die_consider_suspending(struct nand_die *die)
{
    const struct nand_part *part = die->array->part;
    struct command *command = die->current;
    if (!command || command->kind == NAND_READ ||
        !(command->kind == NAND_ERASE ? part->erase_suspend : part->program_suspend))
        return;
    uint64_t elapsed_ns = now_of(command) - command->since_ns;
    if (die->waiting_host_reads == 0 || die->next || command->phase != PHASE_CELL ||
        command->suspensions == part->max_suspensions ||
        command->cell_left_ns - elapsed_ns <= part->suspend_ns)
        return;
    uint64_t trigger = die->array->events->trigger;
    charge_phase(command);
    die->array->events->trigger = trigger; /* the phase did not end of itself, and led to nothing */
    command->cell_left_ns = timer_cancel(die->array->events, &command->timer) + part->resume_ns;
    command->suspensions++;
    die->array->counters.suspensions++;
    command->phase = PHASE_SUSPEND;
    command->since_ns = now_of(command);
    timer_arm(die->array->events, &command->timer, part->suspend_ns);
}

OFF_THE_HOT_PATH static void resume(struct nand_die *die)
{
    struct command *command = die->suspended;
    uint64_t now_ns = now_of(command);
    FOR_EACH_OP (op, &command->ops)
        op->spent.behind_ns[NAND_HOST] += now_ns - command->since_ns;
    die->suspended = NULL;
    run_serve(&die->run, command->owner, now_ns);
    occupy_die(command);
    command->phase = PHASE_CELL;
    command->since_ns = now_ns;
    timer_arm(die->array->events, &command->timer, command->cell_left_ns);
}

/* Starting */

static uint64_t plain_cell_time_ns(const struct command *command)
{
    const struct nand_array *array = command->array;
    if (command->kind == NAND_READ || command->phase == PHASE_FETCH)
        return array->part->read_ns;
    return command->kind == NAND_ERASE ? array->part->erase_ns : array->part->program_ns;
}

/* Returns the length of the phase in the cells, with any wait for power. */
static uint64_t cell_time_ns(struct command *command)
{
    const struct nand_array *array = command->array;
    if (array->has_plain_cells)
        return plain_cell_time_ns(command);
    uint64_t work_ns =
        array->has_plain_times ? plain_cell_time_ns(command) : varied_cell_time_ns(command);
    return work_ns + (array->supply ? supply_hold_cells(command, work_ns) : 0);
}

static void enter_cells(struct command *command, enum phase phase)
{
    command->phase = phase;
    command->since_ns = now_of(command);
    command->cell_left_ns = cell_time_ns(command);
    timer_arm(command->events, &command->timer, command->cell_left_ns);
    if (command->die->waiting_host_reads > 0)
        die_consider_suspending(command->die);
}

static void enter_bus(struct command *command, enum phase phase)
{
    const struct nand_part *part = command->array->part;
    command->phase = phase;
    if (phase == PHASE_OUTPUT || takes_data(command) || part->command_ns > 0)
        channel_ask(command);
    else if (phase == PHASE_INPUT && !part->multi_plane)
        end_input(command);
    else
        channel_transfer(command); /* of no length: partners of the same instant can still join */
}

static bool can_overlap(const struct nand_part *part)
{
    return part->cache_read | part->cache_program;
}

/* A command's last phase is the one that the next command may overlap. Returns whether it can
 * start. */
OFF_THE_HOT_PATH static bool prepare_overlap(struct command *command)
{
    command->phase = command->kind == NAND_READ ? PHASE_OUTPUT : PHASE_CELL;
    command->since_ns = now_of(command);
    command->is_parked = command == command->die->next;
    /* First, so that a cache read's command goes out ahead of the data that it hides. */
    if (!command->is_parked)
        die_dispatch(command->die);
    return !command->is_parked;
}

static void enter_last(struct command *command)
{
    if (can_overlap(command->array->part) && !prepare_overlap(command))
        return;
    if (command->kind == NAND_READ)
        enter_bus(command, PHASE_OUTPUT);
    else
        enter_cells(command, PHASE_CELL);
}

static void begin(struct command *command, struct nand_op *op)
{
    struct nand_die *die = command->die;
    scheduler_take(die, op);
    command->op_count = command->suspensions = 0;
    command->kind = op->kind;
    command->traffic = op->traffic;
    command->owner = op->owner;
    command->ticket = op->ticket;
    command->is_cached = die->current != NULL;
    list_init(&command->ops);
    add_op(command, op);
    run_serve(&die->run, op->owner, now_of(command));
    if (die->current)
        die->next = command;
    else
        occupy_die(command);
    command->is_interleaved = die->chip->working_dies > 1;
    die->chip->inputs++;
    enter_bus(command, PHASE_INPUT);
}

/* Under a command that is running or suspended. */
OFF_THE_HOT_PATH static void dispatch_second(struct nand_die *die)
{
    if (die->current && (die->next || die->suspended))
        return;
    struct nand_op *op = scheduler_peek(die);
    if (!op && die->suspended)
        resume(die);
    if (op && (!die->current || scheduler_can_overlap(die, op)))
        begin(&die->commands[die->current == die->commands || die->suspended == die->commands], op);
}

void die_dispatch(struct nand_die *die)
{
    struct nand_op *op;
    if (die->current ? can_overlap(die->array->part) : die->suspended != NULL)
        dispatch_second(die);
    else if (!die->current && !(die->array->part->die_batches && chip_holds_back(die)) &&
             (op = scheduler_peek(die)))
        begin(die->commands, op);
}
