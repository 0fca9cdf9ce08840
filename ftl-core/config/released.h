/* SPDX-License-Identifier: MIT */
/*
 * What the first release had, in its order. Results keep that order, and an image of format 1 holds
 * just these keys. Never add to the lists: what is new finds its place by itself.
 */
#ifndef FTL_RELEASED_H
#define FTL_RELEASED_H

/* Ends with NULL. */
extern const char *const released_keys[];

/* Likewise. A name that ends in a dot stands for all below it that no earlier name matches. */
extern const char *const released_figures[];

#endif
