#!/bin/bash
# SPDX-License-Identifier: MIT
# Mounting replays the journal. Then every printed file must be whole, and fsck must find nothing.
set -eu
mount /dev/nvme0n1 /mnt
[ ! -s "$PRINTED" ] || md5sum -c "$PRINTED"
umount /mnt
e2fsck -fn /dev/nvme0n1
