/* SPDX-License-Identifier: MIT */
#include "conform.h"

#include <string.h>

#include "report.h"
#include "setup.h"

static void announce(void *context, const char *changes, uint32_t cuts)
{
    (void)context;
    report_fields(json_pack("{ss si ss}", "kind", "trial", "cuts", (int)cuts, "changes", changes));
}

char *conform(const options *chosen)
{
    setup drive = setup_resolve(&chosen->drive, NULL);
    ftl_error error;

    ftl_verdict verdict =
        ftl_conform(drive.config, drive.seed, chosen->save_as, announce, NULL, &error);
    ftl_config_free(drive.config);
    if (verdict == FTL_CANNOT_BE_TRIED)
        refuse("%s", error.message);
    if (verdict != FTL_CONFORMS)
        fail("%s", error.message);
    return strdup("{}");
}
