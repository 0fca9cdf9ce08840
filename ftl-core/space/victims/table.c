/* SPDX-License-Identifier: MIT */
#include "space/victims/rows.h" /* from meson.build */
#include "space/victims/victims.h"
#include "support/registry.h"

REGISTRY(struct victim_policy, victim_policies, POLICIES);
