/* SPDX-License-Identifier: MIT */
#include "space/allocation.h"

#include "media/settings.h"
#include "support/numbers.h"

#include <stddef.h>
#include <string.h>

const char *allocation_name(uint64_t index)
{
    static const char *const names[] = {
        "CWDP", "CWPD", "CDWP", "CDPW", "CPWD", "CPDW", "WCDP", "WCPD", "WDCP", "WDPC", "WPCD",
        "WPDC", "DCWP", "DCPW", "DWCP", "DWPC", "DPCW", "DPWC", "PCWD", "PCDW", "PWCD", "PWDC",
        "PDCW", "PDWC", "CWD",  "CWP",  "CDW",  "CDP",  "CPW",  "CPD",  "WCD",  "WCP",  "WDC",
        "WDP",  "WPC",  "WPD",  "DCW",  "DCP",  "DWC",  "DWP",  "DPC",  "DPW",  "PCW",  "PCD",
        "PWC",  "PWD",  "PDC",  "PDW",  "CW",   "CD",   "CP",   "WC",   "WD",   "WP",   "DC",
        "DW",   "DP",   "PC",   "PW",   "PD",   "C",    "W",    "D",    "P",    "F",
    };
    return index < COUNT_OF(names) ? names[index] : NULL;
}

CHOICES(dynamic_rules, "free-die", "idle-chip")

CONDITION(
    built_in, struct allocation_keys, keys->strategy <= ALLOCATION_F && !settings->parity_stripe,
    "to page-level schemes other than oracle, with a built-in ftl.allocation and parity.stripe=0");
CONDITION(no_parity, struct allocation_keys, !settings->parity_stripe,
          "to page-level schemes other than oracle, with parity.stripe=0");

static const struct option keys[] = {
    {KEY("ftl.allocation", struct allocation_keys, strategy, CHOICE, "CWDP"), .is_fixed = true,
     .choice = allocation_name, .chooses = ALLOCATION_POLICY, .condition = &no_parity,
     .rule = "A name is F, or one to four different letters of C, W, D and P: the levels that "
             "follow from the address, in order of division",
     .help = "Which of channel, way, die and plane follow from the address. The rest are chosen "
             "by load."},
    {KEY("ftl.dynamic_rule", struct allocation_keys, waits_for_idle, CHOICE, "free-die"),
     .condition = &built_in, .choice = dynamic_rules,
     .help = "What a level that is chosen by load accepts: any die that is not programming; or, as "
             "in Tavakkol et al., only an idle channel, an idle chip and an idle die."},
    {0},
};

const struct module allocation_module = {
    .applies = "to page-level schemes other than oracle",
    .keys = keys,
    .keys_size = sizeof(struct allocation_keys),
};

struct allocation allocation_of(const struct nand_part *part, uint64_t index)
{
    static const char letters[] = "CWDP";
    struct allocation allocation = {
        .counts = {(uint32_t)part->channels, (uint32_t)part->ways, (uint32_t)part->dies,
                   (uint32_t)part->planes},
        .lanes = 1,
    };
    for (const char *letter = allocation_name(index > ALLOCATION_F ? 0 : index);
         *letter && *letter != 'F'; letter++) {
        ptrdiff_t level = strchr(letters, *letter) - letters;
        allocation.strides[level] = allocation.lanes;
        allocation.lanes *= allocation.counts[level];
    }
    return allocation;
}

uint32_t lane_of_plane(const struct allocation *allocation, uint32_t plane)
{
    uint32_t lane = 0;
    for (int level = PLANE; level >= CHANNEL; level--) {
        lane += plane % allocation->counts[level] * allocation->strides[level];
        plane /= allocation->counts[level];
    }
    return lane;
}

uint32_t plane_in_lane(const struct allocation *allocation, uint32_t lane, uint32_t turn)
{
    static const enum level priority[LEVELS] = {CHANNEL, DIE, PLANE, WAY};
    uint32_t positions[LEVELS];
    for (int rank = 0; rank < LEVELS; rank++) {
        enum level level = priority[rank];
        if (level_is_static(allocation, level)) {
            positions[level] = lane_position(allocation, lane, level);
        } else {
            positions[level] = turn % allocation->counts[level];
            turn /= allocation->counts[level];
        }
    }
    uint32_t plane = 0;
    for (enum level level = CHANNEL; level < LEVELS; level++)
        plane = plane * allocation->counts[level] + positions[level];
    return plane;
}

uint32_t allocation_entry_bits(const struct allocation *allocation, const struct nand_part *part)
{
    return bits_to_count(nand_plane_count(part) / allocation->lanes * part->blocks * part->pages);
}
