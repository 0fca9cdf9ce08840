#!/bin/bash
# SPDX-License-Identifier: MIT
# RocksDB's db_bench on the drive: random inserts, then random reads past the page cache.
# It needs --package rocksdb-tools. --env may set KEYS and READS.
set -euo pipefail

mkfs.ext4 -q -E nodiscard /dev/nvme0n1 # without a discard, an aged drive stays full
mount -o noinit_itable /dev/nvme0n1 /mnt
ftl-stats --reset
db_bench --db=/mnt/db --benchmarks=fillrandom,compact,readrandom --seed=1 \
    --num="${KEYS:-50000}" --reads="${READS:-5000}" --value_size=400 --compression_type=none \
    --write_buffer_size=4194304 --cache_size=1048576 \
    --use_direct_reads --use_direct_io_for_flush_and_compaction 2>"$OUT/db_bench.log" |
    tee "$OUT/db_bench.txt"
ftl-stats --pause

awk '$6 == "ops/sec" { rate[$1] = $5 }
    END { printf "{\"inserts_per_s\": %s, \"reads_per_s\": %s}\n", rate["fillrandom"], rate["readrandom"] }' \
    "$OUT/db_bench.txt" >"$OUT/metrics.json"
