/* SPDX-License-Identifier: MIT */
/* An order of ftl_manage() as text: its action, and then its six numbers. */
#include "nvme-ftl.h"
#include "support/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const actions[] = {"create",     "delete", "format",     "sanitize",
                                      "attach",     "detach", "short_test", "extended_test",
                                      "abort_test", "reset"};

void ftl_order_to_text(const ftl_order *order, char text[FTL_ORDER_TEXT_BYTES])
{
    snprintf(text, FTL_ORDER_TEXT_BYTES,
             "%s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
             order->action < COUNT_OF(actions) ? actions[order->action] : "?", order->nsid,
             order->size_bytes, order->lba_bytes, order->passes, order->handle_count,
             order->handles);
}

bool ftl_order_from_text(const char *text, ftl_order *order)
{
    uint64_t *numbers[] = {&order->nsid,   &order->size_bytes,   &order->lba_bytes,
                           &order->passes, &order->handle_count, &order->handles};
    size_t length = strcspn(text, " ");
    size_t action = 0;
    while (action < COUNT_OF(actions) &&
           (strncmp(text, actions[action], length) != 0 || actions[action][length]))
        action++;
    order->action = (ftl_action)(action % COUNT_OF(actions));
    char *rest = (char *)text + length;
    for (size_t index = 0; index < COUNT_OF(numbers); index++) {
        if (*rest != ' ' || !isdigit((unsigned char)rest[1]))
            return false;
        *numbers[index] = strtoull(rest, &rest, 10);
    }
    return action < COUNT_OF(actions) && !*rest;
}
