#!/bin/sh
# SPDX-License-Identifier: MIT
# The guest's side of `nvme-ftl demo`.
set -e
cd "$OUT"
fio /usr/share/nvme-ftl/jobs/write-cliff.fio --eta=never --output-format=json --output=fio.json
nvme flush /dev/nvme0n1 >/dev/null
sleep 1 # lets GC come to rest
nvme smart-log /dev/nvme0 >smart-log.txt
nvme ocp smart-add-log /dev/nvme0 >ocp-smart-add-log.txt 2>&1
