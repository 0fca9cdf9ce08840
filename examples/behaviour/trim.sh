#!/bin/sh
# SPDX-License-Identifier: MIT
# The same random writes to the lower half of two aged drives. The second has its upper half trimmed.
set -eu
cd "$OUT"
half=$(($(blockdev --getsize64 /dev/nvme0n1) / 2))
blkdiscard -o $half -l $half /dev/nvme1n1

for index in 0 1; do
    for step in $(seq 8); do
        ftl-stats --reset /dev/nvme$index
        fio --name=trim --filename=/dev/nvme${index}n1 --direct=1 --ioengine=io_uring \
            --rw=randwrite --norandommap --randseed="$step" --size=$half --io_size=$((half / 4)) \
            --iodepth=32 --iodepth_batch=16 --iodepth_batch_complete_min=16 \
            --eta=never --output=/dev/null
        ftl-stats /dev/nvme$index | awk '$1 == "flash.write_amplification" { print $2 }'
    done >amplification-$index
done
