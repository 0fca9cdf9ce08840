#!/bin/sh
# SPDX-License-Identifier: MIT
# Paced reads beside random writes, on two aged drives. Only the second suspends its cells' work.
set -eu
cd "$OUT"
for index in 0 1; do
    fio --filename=/dev/nvme${index}n1 --direct=1 --ioengine=io_uring --norandommap \
        --time_based --runtime=2 --eta=never --output-format=json --output=fio-$index.json \
        --name=writer --rw=randwrite --bs=64k --iodepth=4 --rate_iops=1000 \
        --name=reader --rw=randread --bs=4k --iodepth=4 --rate_iops=5000 --rate_process=poisson \
        --write_lat_log=reader-$index
done
