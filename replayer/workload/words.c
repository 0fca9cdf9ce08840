/* SPDX-License-Identifier: MIT */
#include "words.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define AS_NAMES(id, name, alias) {name, alias},
static const char *const spellings[WORD_COUNT][2] = {WORDS(AS_NAMES)};

/*
 * These change how the host works or reports, and not what the drive is asked: with any value, or
 * with the one that is shown. tests/guest/test_fio_words.py holds each to fio itself.
 */
static const char harmless[] =
    " description unique_filename softrandommap fallocate fadvise_hint overwrite invalidate "
    " write_hint create_serialize create_fsync create_on_open allow_file_create "
    " allow_mounted_write unlink unlink_each_loop openfiles clocksource thread nice prio "
    " prioclass priohint cmdprio cmdprio_class cmdprio_hint cmdprio_percentage cmdprio_bssplit "
    " cpumask cpus_allowed cpus_allowed_policy numa_cpu_nodes numa_mem_policy uid gid mem iomem "
    " iomem_align mem_align lockmem hugepage-size zero_buffers refill_buffers scramble_buffers "
    " buffer_pattern buffer_compress_percentage buffer_compress_chunk dedupe_percentage "
    " dedupe_mode dedupe_global dedupe_working_set_percentage verify_interval verify_offset "
    " verify_fatal verify_dump verify_async verify_async_cpus verify_backlog verify_backlog_batch "
    " verify_state_save verify_write_sequence verifysort verifysort_nr write_iolog "
    " read_iolog_chunked replay_redirect thinktime_spin rate_cycle ratecycle latency_window "
    " latency_percentile latency_run exitall_on_error continue_on_error ignore_error error_dump "
    " per_job_logs write_bw_log write_lat_log write_iops_log write_hist_log log_entries "
    " log_avg_msec log_hist_msec log_hist_coarseness log_window_value log_max_value log_offset "
    " log_prio log_issue_time log_compression log_compression_cpus log_store_compressed "
    " log_alternate_epoch log_unix_epoch log_alternate_epoch_clock_id bwavgtime iopsavgtime "
    " group_reporting stats clat_percentiles lat_percentiles slat_percentiles percentile_list "
    " significant_figures disk_util disable_lat disable_clat disable_slat disable_bw "
    " disable_bw_measurement job_start_clock_id unified_rw_reporting unit_base userspace_reap "
    " libaio_vectored hipri hipri_percentage fixedbufs registerfiles "
    " nonvectored cmd_type "
    " nrfiles=1 nr_files=1 num_range=1 file_service_type=roundrobin file_service_type=sequential "
    " file_service_type=random lockfile=none ioscheduler=none rw_sequencer=sequential atomic=0 "
    " nowait=0 file_append=0 create_only=0 pre_read=0 write_barrier=0 verify=0 verify_only=0 "
    " verify_state_load=0 experimental_verify=0 trim_percentage=0 bs_unaligned=0 "
    " bs_is_seq_rand=0 serialize_overlap=0 thinkcycles=0 rate_min=0 rate_iops_min=0 "
    " rate_ignore_thinktime=0 max_latency=0 latency_target=0 flow=0 zonerange=0 zoneskip=0 "
    " ignore_zone_limits=0 block_error_percentiles=0 readfua=0 writefua=0 force_async=0 ";

/* Patterns. These need Linux, or parts of fio that replay lacks. */
static const char of_a_guest[] =
    " directory opendir filename_format nrfiles nr_files file_* lockfile create_only pre_read "
    " uncached atomic nowait sync_file_range write_barrier ioscheduler cgroup* exec_* verify* "
    " experimental_verify trim_* num_range bs_unaligned blocksize_unaligned bs_is_seq_rand "
    " rw_sequencer serialize_overlap wait_for thinkcycles thinktime_iotime rate_min ratemin "
    " rate_iops_min rate_ignore_thinktime max_latency latency_target flow* steadystate* ss ss_* "
    " profile replay_scale replay_align replay_skip merge_blktrace_* zone* ignore_zone_limits "
    " gtod_cpu block_error_percentiles dp_scheme readfua writefua write_mode md_per_io_size pi_* "
    " apptag* deac sqthread_poll* force_async ";

static bool is_among(const char *name, const char *patterns)
{
    for (const char *at = patterns; *(at += strspn(at, " ")); at += strcspn(at, " ")) {
        char pattern[48] = "";
        sscanf(at, "%47s", pattern);
        if (!fnmatch(pattern, name, FNM_CASEFOLD))
            return true;
    }
    return false;
}

static void check_other(const word_set *self, setting word)
{
    phrase both;

    snprintf(both.text, sizeof(both.text), "%s=%s", word.name, word.value);
    if (is_among(both.text, harmless) || (*word.name && is_among(word.name, harmless)))
        return;
    if (!strcasecmp(word.name, "verify_pattern"))
        refuse_setting(word, "this turns verify on, which needs data. Use `nvme-ftl run --fio`");
    if (is_among(word.name, of_a_guest))
        refuse_setting(word, "this needs a kernel, or fio itself. Use `nvme-ftl run --fio`");
    refuse_setting(word, self->is_job
                             ? "unknown word. If it is another engine's, use `nvme-ftl run --fio`"
                             : "unknown word. The words are fio's, such as rw, bs, size, "
                               "iodepth, number_ios, runtime and rate_iops");
}

static bool skips_a_kind(const char *value)
{
    return *value == ',' || strstr(value, ",,") || (*value && value[strlen(value) - 1] == ',');
}

/* We keep a word's last value, and fio would keep parts of an earlier one. */
static void refuse_blends(const word_set *self, int id, setting word)
{
    if (self->given[id].name && skips_a_kind(word.value))
        refuse_setting(word, "fio would fill its gaps from the value at %s. Give every part",
                       self->given[id].where);
    if (id == WORD_BSRANGE && self->given[WORD_BSSPLIT].name && self->is_job)
        refuse_setting(word, "fio would blend it with the bssplit at %s. Give one of them",
                       self->given[WORD_BSSPLIT].where);
}

void words_add(word_set *self, setting word)
{
    /* In a job file, either of a pair overrides the other. */
    static const int pairs[][2] = {{WORD_RWMIXREAD, WORD_RWMIXWRITE}, {WORD_DIRECT, WORD_BUFFERED}};

    for (int id = 0; id < WORD_COUNT; id++) {
        if (strcasecmp(word.name, spellings[id][0]) != 0 &&
            (!spellings[id][1] || strcasecmp(word.name, spellings[id][1]) != 0))
            continue;
        refuse_blends(self, id, word);
        for (size_t i = 0; self->is_job && i < COUNT_OF(pairs); i++)
            if (id == pairs[i][0] || id == pairs[i][1])
                self->given[pairs[i][0]].name = self->given[pairs[i][1]].name = NULL;
        self->given[id] = word;
        return;
    }
    check_other(self, word);
}

void words_set_kb_base(word_set *self)
{
    enum { DEFAULT_KB_BASE = 1024 };
    setting word = self->given[WORD_KB_BASE];
    uint64_t base = word_count_or(word, DEFAULT_KB_BASE);

    if (base != 1000 && base != 1024)
        refuse_setting(word, "expected 1000 or 1024");
    for (int id = 0; id < WORD_COUNT && (self->is_job || word.name); id++)
        if (!self->given[id].kb_base)
            self->given[id].kb_base = (unsigned)base;
}

/* No word starts with a digit, so a comma before one is within a value, as in bs=4k,64k. */
static size_t word_length(const char *at)
{
    size_t length = strcspn(at, ", \t\r\n");

    while (at[length] == ',' && isdigit((unsigned char)at[length + strspn(at + length, ",")]))
        length += 1 + strcspn(at + length + 1, ", \t\r\n");
    return length;
}

static word_set *add_copy(word_set **all, size_t *count, const word_set *original)
{
    *all = allocated(reallocarray(*all, *count + 1, sizeof(word_set)));
    (*all)[*count] = *original;
    return &(*all)[(*count)++];
}

void words_of_spec(char *text, word_set **all, size_t *count)
{
    word_set shared = {.is_job = strstr(text, "--name=") != NULL, .is_from_flag = true};
    word_set *current = &shared;
    size_t first = *count;

    for (char *name = text, *end; *(name += strspn(name, ", \t\r\n")); name = end) {
        end = name + word_length(name);
        if (*end)
            *end++ = '\0';
        char *value = name + strcspn(name, "=");
        if (*value)
            *value++ = '\0';
        setting word = {name + strspn(name, "-"), value, "--workload", 0};
        bool is_name = !strcasecmp(word.name, "name");
        if (is_name && shared.is_job && !strcmp(value, "global")) {
            current = &shared;
            continue;
        }
        if (is_name && *count > FTL_MAX_FLOWS)
            refuse_setting(word, "more than %d flows", FTL_MAX_FLOWS);
        if (is_name)
            current = add_copy(all, count, &shared);
        words_add(current, word);
    }
    if (*count == first && shared.is_job)
        refuse("--workload: --name=global starts no job. Add one, as with --name=job");
    if (*count == first)
        add_copy(all, count, &shared);
    for (size_t i = first; i < *count; i++)
        words_set_kb_base(&(*all)[i]);
}

bool word_is_on(setting word)
{
    return word.name && value_switch(word);
}

bool word_is_percentage(setting word)
{
    return word.name && strchr(word.value, '%');
}

uint64_t word_count_or(setting word, uint64_t otherwise)
{
    uint64_t count = word.name ? value_amount(word) : otherwise;

    if (word.name && !count)
        refuse_setting(word, "must be more than 0");
    return count;
}

void words_refuse_idle(const word_set *self, int id, const char *why)
{
    if (!self->is_job && self->given[id].name)
        refuse_setting(self->given[id], "%s", why);
}
