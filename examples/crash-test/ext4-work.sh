#!/bin/bash
# SPDX-License-Identifier: MIT
# Creates, renames and deletes files on ext4. Prints each file's checksum once it has been synced.
set -eu
mkfs.ext4 -q /dev/nvme0n1
mount /dev/nvme0n1 /mnt
sync
ftl-stats --reset # no cut comes before this

for number in $(seq 40); do
    head -c $((number * 9001)) /dev/urandom >"/mnt/scratch-$number"
    head -c $((number * 3001)) /dev/urandom >/mnt/draft
    sync /mnt/draft
    mv /mnt/draft "/mnt/kept-$number"
    sync /mnt
    md5sum "/mnt/kept-$number"
    rm -f "/mnt/scratch-$((number - 3))"
done
