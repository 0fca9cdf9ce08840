/* SPDX-License-Identifier: MIT */
#include "length.h"

#include <math.h>

static uint64_t times(uint64_t amount, uint64_t loops)
{
    uint64_t product;

    return __builtin_mul_overflow(amount, loops, &product) ? UNLIMITED : product;
}

/* The bytes of one pass: its region, or a smaller size within a filesize. */
static uint64_t size_bytes_of(const workload *load, const setting *given)
{
    setting size = given[WORD_SIZE];
    uint64_t bytes = given[WORD_FILESIZE].name && size.name && !word_is_percentage(size)
                         ? zoning_amount(&load->zones, size, 0)
                         : 0;

    return bytes && bytes < load->region.size_bytes ? bytes : load->region.size_bytes;
}

/* fio starts its region again after `size` bytes, but for the two loads that need no new start. */
static uint64_t pass_bytes(const workload *load, uint64_t size_bytes, uint64_t io_bytes)
{
    bool goes_on = load->is_random ? (workload_makes(load, FTL_WRITE) || load->loop.is_mixed) &&
                                         load->loop.lacks_map
                                   : load->loop.is_mixed;

    return goes_on && io_bytes > size_bytes ? io_bytes : size_bytes;
}

static void choose_for_workload(workload *load, const setting *given)
{
    const fio_loop *loop = &load->loop;
    setting count = given[WORD_NUMBER_IOS], io_size = given[WORD_IO_SIZE];
    uint64_t size_bytes = size_bytes_of(load, given);
    uint64_t io_bytes = io_size.name ? zoning_amount(&load->zones, io_size, size_bytes)
                        : count.name ? UNLIMITED
                                     : size_bytes;

    if (!io_bytes)
        refuse_setting(io_size, "must be more than 0");
    load->most_requests = times(word_count_or(count, UNLIMITED), loop->loops);
    load->most_bytes = loop->is_timed ? UNLIMITED : times(io_bytes, loop->loops);
    load->pass_bytes =
        loop->is_timed || loop->loops == 1 ? UNLIMITED : pass_bytes(load, size_bytes, io_bytes);
}

static void choose_for_job(workload *load, const word_set *words)
{
    const setting *given = words->given;
    fio_loop *loop = &load->loop;
    setting count = given[WORD_NUMBER_IOS], io_size = given[WORD_IO_SIZE];
    uint64_t size_bytes = size_bytes_of(load, given);
    uint64_t io_bytes =
        io_size.name ? zoning_amount(&load->zones, io_size, load->region.size_bytes) : 0;

    if (!words->is_job && count.name && !io_size.name)
        io_bytes = UNLIMITED;
    if (words->is_job && word_is_percentage(io_size)) { /* which to fio is a smaller size */
        if (io_bytes > load->region.size_bytes)
            refuse_setting(io_size, "fio takes at most 100%%. Give bytes, or use loops");
        size_bytes = io_bytes && io_bytes < size_bytes ? io_bytes : size_bytes;
        io_bytes = 0;
    }
    loop->has_io_size = io_bytes > 0;
    loop->goal_bytes = io_bytes ? io_bytes : size_bytes;
    loop->wraps = loop->is_timed || (loop->is_mixed && io_bytes > size_bytes);
    loop->reopens = !words->is_job || loop->is_timed || loop->loops > 1 ||
                    !given[WORD_DO_VERIFY].name || value_switch(given[WORD_DO_VERIFY]);
    load->most_requests = load->most_bytes = load->pass_bytes = UNLIMITED;
    if (loop->is_timed)
        return;
    if (count.name && value_amount(count))
        load->most_requests = times(value_amount(count), loop->loops);
    load->most_bytes = times(loop->goal_bytes, loop->loops);
    load->pass_bytes = pass_bytes(load, size_bytes, io_bytes);
    if (load->trims_first && load->most_bytes < UNLIMITED / 2)
        load->pass_bytes += load->most_bytes;
}

/* fio takes the drive for endless, and leaves it to the end of a pass to stop the job. */
static void check_fill_device(const workload *load, const setting *given)
{
    setting size = given[WORD_SIZE];
    bool is_plain_pass = !load->is_random && !load->loop.is_mixed && !load->loop.is_timed &&
                         !load->trims_first && !load->skip_bytes && load->loop.loops == 1 &&
                         !size.name && !given[WORD_OFFSET].name &&
                         !given[WORD_OFFSET_INCREMENT].name && !given[WORD_IO_SIZE].name;

    if (word_is_on(given[WORD_FILL_DEVICE]) && !is_plain_pass &&
        (!size.name || word_is_percentage(size)))
        refuse_setting(given[WORD_FILL_DEVICE],
                       "replay takes it for a plain pass from the drive's start. Leave it out: a "
                       "job ends with the drive anyway");
}

/* Such a workload ends where fio's pass does, which may be long before `size` bytes. */
static bool may_run_out(const workload *load, const setting *given)
{
    bool jumps_always = load->run_length == 1;

    for (ftl_op op = 0; op < DIRECTIONS; op++)
        jumps_always &= !workload_makes(load, op) || load->random_shares[op] == 1;
    return (load->is_random ? !jumps_always : load->skip_bytes > 0) && !load->loop.is_timed &&
           !given[WORD_NUMBER_IOS].name && !given[WORD_IO_SIZE].name &&
           load->pace.arrivals_per_second == 0;
}

/* The words read here depend on what fio's loop knows, and when. */
static bool needs_the_loop(const workload *load, const setting *given)
{
    const pace *limits = &load->pace;

    return ((limits->think_ns && limits->iodepth > 1 && !limits->thinks_by_issues) ||
            limits->seldom_reads_clock) &&
           limits->arrivals_per_second == 0 &&
           !(load->loop.is_timed && given[WORD_NUMBER_IOS].name);
}

void length_choose(workload *load, const word_set *words)
{
    const setting *given = words->given;
    fio_loop *loop = &load->loop;

    loop->is_timed = word_is_on(given[WORD_TIME_BASED]);
    loop->loops = word_count_or(given[WORD_LOOPS], 1);
    if (loop->is_timed && !load->pace.runtime_ns)
        refuse_setting(given[WORD_TIME_BASED], "needs a runtime");
    check_fill_device(load, given);
    load->follows_fio = words->is_job || given[WORD_READ_IOLOG].name || may_run_out(load, given) ||
                        needs_the_loop(load, given);
    if (load->follows_fio)
        choose_for_job(load, words);
    else
        choose_for_workload(load, given);
    load->most_laps = loop->is_timed || load->most_requests != UNLIMITED || given[WORD_IO_SIZE].name
                          ? UNLIMITED
                          : loop->loops;
    /* To fio, a randseed turns randrepeat off. */
    load->passes_repeat = (!given[WORD_RANDREPEAT].name || value_switch(given[WORD_RANDREPEAT])) &&
                          !given[WORD_RANDSEED].name && (words->is_job || loop->loops > 1);
}

uint64_t workload_requests(const workload *load)
{
    double mean_bytes = load->read_share * load->sizes[FTL_READ].mean_bytes +
                        (1 - load->read_share) * load->sizes[load->other_op].mean_bytes;

    if (load->most_requests == UNLIMITED && load->most_bytes == UNLIMITED)
        return 0;
    return (uint64_t)fmin(fmin((double)load->most_requests, 0x1p62),
                          ceil((double)load->most_bytes / mean_bytes));
}
