/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Power states, their autonomous transitions (APST), and the temperature, as a host sees them. */
#include "qemu/osdep.h"

#include "device.h"

enum {
    PSD_FINE_SCALE = 1 << 8, /* MXPS and NOPS, in the word after the power */
    PSD_NOT_OPERATIONAL = 1 << 9,
    COARSE_MICROWATTS = 10000,
    FINE_MICROWATTS = 100,
    LAST_WORKLOAD_HINT = 2,
    SMART_WARNING_TIME_OFFSET = 192,
    SMART_CRITICAL_TIME_OFFSET = 196,
};

#define MINUTE_NS (60 * NANOSECONDS_PER_SECOND)

static uint16_t kelvin(uint64_t millikelvin)
{
    return MIN((millikelvin + 500) / 1000, UINT16_MAX);
}

static uint16_t kelvin_of_key(const NvmeFtl *device, const char *key)
{
    return kelvin(ftl_config_number(device->config, key) + FTL_ZERO_CELSIUS);
}

static NvmePSD descriptor(const ftl_power_state *state, uint8_t rank)
{
    bool is_fine = state->max_microwatts % COARSE_MICROWATTS &&
                   state->max_microwatts <= (uint64_t)UINT16_MAX * FINE_MICROWATTS;
    uint64_t power =
        DIV_ROUND_UP(state->max_microwatts, is_fine ? FINE_MICROWATTS : COARSE_MICROWATTS);

    return (NvmePSD){
        .mp = cpu_to_le16(MIN(power, UINT16_MAX)),
        .reserved = cpu_to_le16((is_fine ? PSD_FINE_SCALE : 0) |
                                (state->is_operational ? 0 : PSD_NOT_OPERATIONAL)),
        .enlat = cpu_to_le32(DIV_ROUND_UP(state->entry_ns, SCALE_US)),
        .exlat = cpu_to_le32(DIV_ROUND_UP(state->exit_ns, SCALE_US)),
        .rrt = rank,
        .rrl = rank,
        .rwt = rank,
        .rwl = rank,
    };
}

/* The table of power.apst_time: from every other state to the deepest. */
static NvmeFtlApst default_apst(const NvmeFtl *device)
{
    const NvmeIdCtrl *id = &device->controller.id_ctrl;
    uint64_t idle_ms = ftl_config_number(device->config, "power.apst_time") / SCALE_MS;
    NvmeFtlApst apst = {.is_enabled = id->apsta && idle_ms};

    for (uint8_t state = 0; apst.is_enabled && state < id->npss; state++) {
        apst.entries[state] = cpu_to_le64(idle_ms << 8 | id->npss << 3);
    }
    return apst;
}

void nvme_ftl_init_power_states(NvmeFtl *device)
{
    NvmeCtrl *controller = &device->controller;
    NvmeIdCtrl *id = &controller->id_ctrl;
    ftl_power_state state;

    for (uint8_t number = 0; ftl_describe_power_state(device->drive, number, &state); number++) {
        device->power_states.exist = true;
        id->psd[number] = descriptor(&state, number);
        id->npss = number;
        id->apsta = !state.is_operational;
    }
    device->power_states.apst = default_apst(device);
    if (ftl_health(device->drive, FTL_HEALTH_MILLIKELVIN)) {
        device->power_states.has_temperature = true;
        controller->features.temp_thresh_hi = kelvin_of_key(device, "thermal.warning");
        id->wctemp = cpu_to_le16(controller->features.temp_thresh_hi);
        id->cctemp = cpu_to_le16(kelvin_of_key(device, "thermal.critical"));
    }
}

static uint32_t idle_ms_of(uint64_t entry)
{
    return extract64(le64_to_cpu(entry), 8, 24);
}

static uint32_t target_of(uint64_t entry)
{
    return extract64(le64_to_cpu(entry), 3, 5);
}

/* Each transition must lead from a state that exists to a deeper one that is not operational. */
static bool is_valid(const NvmeFtl *device, const NvmeFtlApst *apst)
{
    for (uint32_t from = 0; from < ARRAY_SIZE(apst->entries); from++) {
        uint32_t to = target_of(apst->entries[from]);
        ftl_power_state state;

        if (idle_ms_of(apst->entries[from]) &&
            (to <= from || !ftl_describe_power_state(device->drive, to, &state) ||
             state.is_operational)) {
            return false;
        }
    }
    return true;
}

static void apply_apst(NvmeFtl *device, const NvmeFtlApst *apst)
{
    ftl_error error;

    device->power_states.apst = *apst;
    for (uint32_t from = 0; from <= device->controller.id_ctrl.npss; from++) {
        uint64_t entry = apst->is_enabled ? apst->entries[from] : 0;

        ftl_set_apst(device->drive, from, target_of(entry), idle_ms_of(entry), &error);
    }
}

static uint16_t transfer_apst(NvmeFtl *device, NvmeRequest *command, NvmeFtlApst *apst,
                              NvmeTxDirection direction)
{
    return nvme_ftl_transfer(device, command, apst->entries, sizeof(apst->entries), direction);
}

static uint16_t get(NvmeFtl *device, NvmeRequest *command, bool is_apst)
{
    uint32_t select = NVME_GETFEAT_SELECT(le32_to_cpu(command->cmd.cdw10));
    bool is_current = select == NVME_GETFEAT_SELECT_CURRENT;

    if (select == NVME_GETFEAT_SELECT_CAP) {
        command->cqe.result = cpu_to_le32(NVME_FEAT_CAP_CHANGE);
        return NVME_SUCCESS;
    }
    if (is_apst) {
        NvmeFtlApst apst = is_current ? device->power_states.apst : default_apst(device);

        command->cqe.result = cpu_to_le32(apst.is_enabled);
        return transfer_apst(device, command, &apst, NVME_TX_DIRECTION_FROM_DEVICE);
    }
    command->cqe.result =
        cpu_to_le32(is_current ? ftl_health(device->drive, FTL_HEALTH_POWER_STATE) |
                                     device->power_states.workload_hint << 5
                               : ftl_config_number(device->config, "power.state"));
    return NVME_SUCCESS;
}

static uint16_t set_state(NvmeFtl *device, uint32_t value)
{
    uint32_t hint = extract32(value, 5, 3);
    ftl_error error;

    if (hint > LAST_WORKLOAD_HINT ||
        !ftl_set_power_state(device->drive, extract32(value, 0, 5), &error)) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    device->power_states.workload_hint = hint;
    return NVME_SUCCESS;
}

static uint16_t set_apst(NvmeFtl *device, NvmeRequest *command)
{
    NvmeFtlApst apst = {.is_enabled = le32_to_cpu(command->cmd.cdw11) & 1};
    uint16_t status = transfer_apst(device, command, &apst, NVME_TX_DIRECTION_TO_DEVICE);

    if (status != NVME_SUCCESS) {
        return status;
    }
    if (!is_valid(device, &apst)) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    apply_apst(device, &apst);
    return NVME_SUCCESS;
}

/* The stock controller would give its own warning temperature as the default threshold. */
static bool get_default_threshold(NvmeFtl *device, NvmeRequest *command)
{
    uint32_t select = NVME_GETFEAT_SELECT(le32_to_cpu(command->cmd.cdw10));
    uint32_t which = le32_to_cpu(command->cmd.cdw11);

    if (command->cmd.opcode != NVME_ADM_CMD_GET_FEATURES || select == NVME_GETFEAT_SELECT_CURRENT ||
        select == NVME_GETFEAT_SELECT_CAP || NVME_TEMP_THSEL(which) != NVME_TEMP_THSEL_OVER ||
        NVME_TEMP_TMPSEL(which) != NVME_TEMP_TMPSEL_COMPOSITE) {
        return false;
    }
    command->cqe.result = cpu_to_le32(le16_to_cpu(device->controller.id_ctrl.wctemp));
    return true;
}

bool nvme_ftl_power_feature(NvmeFtl *device, NvmeRequest *command, uint16_t *status)
{
    uint32_t dword10 = le32_to_cpu(command->cmd.cdw10);
    bool is_apst = NVME_GETSETFEAT_FID(dword10) == NVME_FTL_FEATURE_APST;

    if (NVME_GETSETFEAT_FID(dword10) == NVME_TEMPERATURE_THRESHOLD) {
        return get_default_threshold(device, command);
    }
    if (is_apst && !device->controller.id_ctrl.apsta) {
        *status = NVME_INVALID_FIELD | NVME_DNR;
    } else if (!device->power_states.exist) {
        return false;
    } else if (command->cmd.opcode == NVME_ADM_CMD_GET_FEATURES) {
        *status = get(device, command, is_apst);
    } else if (NVME_SETFEAT_SAVE(dword10)) {
        *status = NVME_FID_NOT_SAVEABLE | NVME_DNR;
    } else {
        *status = is_apst ? set_apst(device, command)
                          : set_state(device, le32_to_cpu(command->cmd.cdw11));
    }
    return true;
}

void nvme_ftl_reset_power_states(NvmeFtl *device)
{
    if (!device->power_states.exist || !device->drive || device->is_cut_off) {
        return;
    }
    NvmeFtlApst apst = default_apst(device);

    if (!nvme_ftl_is_shut_down(device)) {
        ftl_run_until(device->drive, nvme_ftl_now_ns());
    }
    set_state(device, ftl_config_number(device->config, "power.state"));
    apply_apst(device, &apst);
}

uint8_t nvme_ftl_follow_temperature(NvmeFtl *device, uint8_t warnings)
{
    NvmeCtrl *controller = &device->controller;

    if (!device->power_states.has_temperature) {
        return warnings;
    }
    controller->temperature = kelvin(ftl_health(device->drive, FTL_HEALTH_MILLIKELVIN));
    bool is_beyond = controller->temperature >= controller->features.temp_thresh_hi ||
                     controller->temperature <= controller->features.temp_thresh_low;
    return (warnings & ~NVME_SMART_TEMPERATURE) | (is_beyond ? NVME_SMART_TEMPERATURE : 0);
}

void nvme_ftl_log_hot_minutes(NvmeFtl *device, NvmeSmartLog *log)
{
    stl_le_p((uint8_t *)log + SMART_WARNING_TIME_OFFSET,
             ftl_health(device->drive, FTL_HEALTH_WARNING_NS) / MINUTE_NS);
    stl_le_p((uint8_t *)log + SMART_CRITICAL_TIME_OFFSET,
             ftl_health(device->drive, FTL_HEALTH_CRITICAL_NS) / MINUTE_NS);
}

/* The number of throttles, and above it the level: 1 while the drive is throttled. */
uint16_t nvme_ftl_throttling_status(NvmeFtl *device)
{
    return MIN(ftl_health(device->drive, FTL_HEALTH_THROTTLES), UINT8_MAX) |
           ftl_health(device->drive, FTL_HEALTH_IS_THROTTLED) << 8;
}
