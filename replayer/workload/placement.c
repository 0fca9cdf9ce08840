/* SPDX-License-Identifier: MIT */
#include "placement.h"

#include <inttypes.h>
#include <strings.h>

/* The word that turns FDP on, if any. In a --workload, plids alone does. */
static setting switch_of(const word_set *words)
{
    const setting *given = words->given;
    setting kind = given[WORD_DATAPLACEMENT];

    if (kind.name && !strcasecmp(kind.value, "fdp"))
        return kind;
    if (kind.name && strcasecmp(kind.value, "none") != 0)
        refuse_setting(kind, "expected fdp or none. The drive has no Streams directive");
    if (word_is_on(given[WORD_FDP]))
        return given[WORD_FDP];
    bool is_off = kind.name || given[WORD_FDP].name;
    if (given[WORD_PLIDS].name && words->is_job && !is_off)
        report_caution("%s: plids has no effect without fdp=1, as in fio", given[WORD_PLIDS].where);
    return is_off || words->is_job ? (setting){0} : given[WORD_PLIDS];
}

/* "0,2,4-6" */
static void add_listed(handle_list *self, setting list, uint64_t handles)
{
    char room[VALUE_PART_BYTES], end_room[VALUE_PART_BYTES];
    setting part;

    for (size_t i = 0; (part = value_part(list, ",", i, room)).name; i++) {
        setting end = value_part(part, "-", 0, end_room);
        uint64_t first = value_amount(end.name ? end : part);
        uint64_t last = (end = value_part(part, "-", 1, end_room)).name ? value_amount(end) : first;
        if (first > last)
            refuse_setting(list, "a range must go upwards");
        if (last >= handles)
            refuse_setting(list, "the drive's handles are 0 to %" PRIu64 ". Raise fdp.handles",
                           handles - 1);
        if (self->count + (last - first) >= MOST_PLIDS)
            refuse_setting(list, "lists more than %d", MOST_PLIDS);
        while (first <= last)
            self->handles[self->count++] = (uint8_t)first++;
    }
    if (!self->count)
        refuse_setting(list, "expected handles, such as 1 or 0,2,4-6");
}

handle_list placement_parse(const word_set *words, uint64_t handles, bool may_lack_fdp)
{
    setting on = switch_of(words), select = words->given[WORD_PLID_SELECT];
    handle_list self = {.is_random = select.name && !strcasecmp(select.value, "random")};

    if (!on.name)
        words_refuse_idle(words, WORD_PLID_SELECT, "needs plids");
    if (!on.name || (!handles && may_lack_fdp))
        return self;
    if (!handles)
        refuse_setting(on, "the drive has no FDP. Use --profile fdp, or set fdp.handles");
    if (select.name && !self.is_random && strcasecmp(select.value, "roundrobin") != 0)
        refuse_setting(select,
                       "expected roundrobin or random. For a scheme, use `nvme-ftl run --fio`");
    if (words->given[WORD_PLIDS].name)
        add_listed(&self, words->given[WORD_PLIDS], handles);
    for (; !words->given[WORD_PLIDS].name && self.count < handles; self.count++)
        self.handles[self.count] = (uint8_t)self.count;
    return self;
}
