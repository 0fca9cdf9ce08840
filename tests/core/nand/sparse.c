/* SPDX-License-Identifier: MIT */
#include "harness.h"
#include "support/numbers.h"
#include "support/sparse_table.h"

#include <stdlib.h>

#define SIZE 3000000

TEST(a_sparse_table_matches_an_array_as_it_grows_and_turns_dense)
{
    uint32_t *plain = calloc(SIZE, sizeof *plain);
    struct sparse_table table;
    sparse_table_init(&table, SIZE);
    CHECK(!table.dense);
    uint64_t random = 1;
    uint32_t mismatches = 0;
    for (uint32_t turn = 0; turn < 300000; turn++) {
        uint32_t index = (uint32_t)random_below(&random, turn % 2 ? SIZE : 20000);
        mismatches += sparse_table_get(&table, index) != plain[index];
        plain[index] = turn % 5 ? turn : 0;
        sparse_table_set(&table, index, plain[index]);
    }
    for (uint32_t index = 0; index < SIZE; index++)
        mismatches += sparse_table_get(&table, index) != plain[index];
    CHECK(table.dense && mismatches == 0);
    sparse_table_destroy(&table);
    free(plain);
}
