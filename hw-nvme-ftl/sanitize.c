/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sanitize, and its log page. Every kind leaves the flash erased, and all blocks deallocated. */
#include "qemu/osdep.h"

#include "device.h"

enum { EXIT_FAILURE_MODE = 1, BLOCK_ERASE, OVERWRITE, CRYPTO_ERASE };
enum { NO_DEALLOCATE = 1 << 9, VERIFY_MEDIA = 1 << 10 };
enum { NEVER_SANITIZED, COMPLETED, IN_PROGRESS };
enum { PASSES_SHIFT = 3, GLOBAL_DATA_ERASED = 1 << 8, COMPLETED_EVENT = 1, ESTIMATES = 6 };

typedef struct QEMU_PACKED SanitizeLog {
    uint16_t progress, status;
    uint32_t dword10;
    uint32_t estimates_s[ESTIMATES];
    uint8_t reserved[480];
} SanitizeLog;

uint16_t nvme_ftl_sanitize(NvmeFtl *device, NvmeRequest *command)
{
    uint32_t dword10 = le32_to_cpu(command->cmd.cdw10);
    uint32_t action = extract32(dword10, 0, 3);
    uint32_t passes = extract32(dword10, 4, 4) ?: FTL_MAX_OVERWRITES;

    if (action == EXIT_FAILURE_MODE) { /* which the drive is never in */
        return NVME_SUCCESS;
    }
    if (action < BLOCK_ERASE || action > CRYPTO_ERASE ||
        (dword10 & (NO_DEALLOCATE | VERIFY_MEDIA))) {
        return NVME_INVALID_FIELD | NVME_DNR;
    }
    uint16_t status = nvme_ftl_order(
        device, (ftl_order){FTL_SANITIZE, .passes = action == OVERWRITE ? passes : 0});
    if (status == NVME_SUCCESS) {
        nvme_ftl_notes(device)->sanitize_dword10 = command->cmd.cdw10;
        nvme_ftl_notes(device)->awaits_sanitize = true;
        nvme_ftl_log_sanitize_start(device, command);
    }
    return status;
}

static uint16_t status_field(NvmeFtl *device)
{
    ftl_sanitize_status now = ftl_sanitize_report(device->drive);
    bool has_overwritten =
        extract32(le32_to_cpu(nvme_ftl_notes(device)->sanitize_dword10), 0, 3) == OVERWRITE;
    uint16_t state = now.completed ? COMPLETED : NEVER_SANITIZED;

    return (now.is_running ? IN_PROGRESS : state) |
           (has_overwritten ? now.passes_done : 0) << PASSES_SHIFT |
           (now.is_untouched ? GLOBAL_DATA_ERASED : 0);
}

void nvme_ftl_follow_sanitize(NvmeFtl *device)
{
    NvmeFtlNotes *notes = nvme_ftl_notes(device);

    if (notes->awaits_sanitize && !ftl_sanitize_report(device->drive).is_running) {
        notes->awaits_sanitize = false;
        nvme_ftl_log_sanitize_end(device, status_field(device));
        nvme_enqueue_event(&device->controller, NVME_AER_TYPE_IO_SPECIFIC, COMPLETED_EVENT,
                           NVME_FTL_LOG_SANITIZE);
    }
}

void nvme_ftl_build_sanitize_log(NvmeFtl *device, GByteArray *page)
{
    ftl_sanitize_status now = ftl_sanitize_report(device->drive);
    SanitizeLog log = {
        .progress = cpu_to_le16(now.is_running ? MIN(now.progress, UINT16_MAX - 1) : UINT16_MAX),
        .status = cpu_to_le16(status_field(device)),
        .dword10 = nvme_ftl_notes(device)->sanitize_dword10,
    };

    memset(log.estimates_s, UINT8_MAX, sizeof(log.estimates_s)); /* none is given */
    NVME_FTL_APPEND(page, log);
}
