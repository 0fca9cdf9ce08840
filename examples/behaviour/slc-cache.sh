#!/bin/sh
# SPDX-License-Identifier: MIT
# Sequential writes well past the SLC cache, a rest of ten seconds, and as many writes again.
set -eu
cd "$OUT"
burst=$(($(blockdev --getsize64 /dev/nvme0n1) / 4))
for index in 0 1; do
    fio --name=burst --filename=/dev/nvme0n1 --direct=1 --ioengine=io_uring --rw=write --bs=256k \
        --iodepth=4 --offset=$((index * burst)) --size=$burst --write_lat_log=burst-$index \
        --eta=never --output=/dev/null
    sleep 10
done
