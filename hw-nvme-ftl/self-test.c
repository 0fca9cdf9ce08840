/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Device Self-test, and its log page. */
#include "qemu/osdep.h"

#include "device.h"

enum { SHORT_TEST = 1, EXTENDED_TEST, ABORT_TEST = 0xf };
enum { UNUSED_ENTRY = 0xf, CODE_SHIFT = 4, ALL_DETAILS_VALID = 0xf, READING_SEGMENT = 1 };

typedef struct QEMU_PACKED SelfTestResult {
    uint8_t status, segment, valid, reserved;
    uint64_t power_on_hours;
    uint32_t nsid;
    uint64_t failing_lba;
    uint8_t status_type, status_code, vendor[2];
} SelfTestResult;

typedef struct QEMU_PACKED SelfTestLog {
    uint8_t operation, percent, reserved[2];
    SelfTestResult results[FTL_KEPT_TESTS];
} SelfTestLog;

/* The controller has nothing to test but the media, so NSID 0 tests all of that too. */
uint16_t nvme_ftl_self_test(NvmeFtl *device, NvmeRequest *command)
{
    uint32_t code = extract32(le32_to_cpu(command->cmd.cdw10), 0, 4);
    uint32_t nsid = le32_to_cpu(command->cmd.nsid);
    uint16_t status = nsid ? nvme_ftl_check_nsid(device, command, true) : NVME_SUCCESS;
    ftl_order order = {code == SHORT_TEST ? FTL_START_SHORT_TEST : FTL_START_EXTENDED_TEST,
                       .nsid = nsid == NVME_NSID_BROADCAST ? FTL_ALL_NAMESPACES : nsid};

    if (status != NVME_SUCCESS) {
        return status;
    }
    if (code == ABORT_TEST) {
        order.action = FTL_ABORT_TEST;
    } else if (code != SHORT_TEST && code != EXTENDED_TEST) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    return nvme_ftl_order(device, order);
}

static SelfTestResult describe(const ftl_test_result *kept)
{
    static const uint8_t numbers[] = {
        [FTL_TEST_PASSED] = 0,    [FTL_TEST_ABORTED] = 1,           [FTL_TEST_RESET] = 2,
        [FTL_TEST_FORMATTED] = 4, [FTL_TEST_NAMESPACE_REMOVED] = 3, [FTL_TEST_FAILED] = 7,
        [FTL_TEST_SANITIZED] = 9,
    };
    SelfTestResult result = {
        .status = (SHORT_TEST + !!kept->is_extended) << CODE_SHIFT |
                  numbers[kept->outcome % ARRAY_SIZE(numbers)],
        .power_on_hours = cpu_to_le64(kept->power_on_ns / NVME_FTL_HOUR_NS),
    };

    if (kept->outcome == FTL_TEST_FAILED) {
        result.segment = READING_SEGMENT;
        result.valid = ALL_DETAILS_VALID;
        result.nsid = cpu_to_le32(kept->failed_nsid);
        result.failing_lba = cpu_to_le64(kept->failed_lba);
        result.status_type = NVME_UNRECOVERED_READ >> 8;
        result.status_code = NVME_UNRECOVERED_READ & UINT8_MAX;
    }
    return result;
}

void nvme_ftl_build_self_test_log(NvmeFtl *device, GByteArray *page)
{
    ftl_test_status now = ftl_test_report(device->drive);
    SelfTestLog log = {
        .operation = now.is_running ? SHORT_TEST + now.is_extended : 0,
        .percent = now.is_running ? 100 * now.progress / FTL_WHOLE_PROGRESS : 0,
    };

    for (uint32_t i = 0; i < FTL_KEPT_TESTS; i++) {
        log.results[i] = i < now.result_count ? describe(&now.results[i])
                                              : (SelfTestResult){.status = UNUSED_ENTRY};
    }
    NVME_FTL_APPEND(page, log);
}
