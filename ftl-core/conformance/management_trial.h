/* SPDX-License-Identifier: MIT */
/*
 * A conformance trial of management: namespaces are made, formatted and deleted, and the drive is
 * sanitized and self-tested, among reads, writes, copies and Write Uncorrectable. Cuts strike in
 * the middle of each. The model is a plain array for each namespace, and knows of no addresses.
 *
 * Images are searched for the bytes of all that was discarded, and then reopened.
 */
#ifndef FTL_MANAGEMENT_TRIAL_H
#define FTL_MANAGEMENT_TRIAL_H

#include "conformance/trial.h"

/* For any scheme, with zones too. The flash is made sound, as for the trial of faults. */
bool management_trial_run(const struct trial_plan *plan, ftl_error *failure);

#endif
