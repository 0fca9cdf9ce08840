#!/bin/sh
# SPDX-License-Identifier: MIT
# A sample of SSD-iq's loads, for an aged drive of a calibrated profile.
# See docs/validation/calibration.md.
set -eu
cd "$OUT"

measure() {
    name=$1
    shift
    ftl-stats --reset
    fio --filename=/dev/nvme0n1 --direct=1 --ioengine=io_uring --norandommap \
        --eta=never --output-format=json --output="$name.json" "$@"
    ftl-stats --json >"$name-drive.json"
}

# Random writes at this many a second, beside 5,000 random reads.
loaded() {
    measure "loaded-$1" --time_based --runtime=1 --iodepth=64 --rate_process=poisson \
        --name=reader --rw=randread --rate_iops=5000 --randseed="$1" \
        --name=writer --rw=randwrite --rate_iops="$1" --randseed=$(($1 + 1))
}

loaded 10000
loaded 40000
measure steady --name=writer --rw=randwrite --iodepth=256 --number_ios=200000 \
    --iodepth_batch=32 --iodepth_batch_complete_min=32
blkdiscard /dev/nvme0n1
sleep 10
measure sequential --name=writer --rw=write --bs=512k --iodepth=32 --size=1g
