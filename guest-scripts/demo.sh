#!/bin/sh
# SPDX-License-Identifier: MIT
# The guest's side of `nvme-ftl demo`.
set -e
# The job's two loops are two phases here, since one figure for both would describe neither.
grep -v '^loops=' /usr/share/nvme-ftl/jobs/write-cliff.fio >/tmp/one-loop.fio
for phase in new rewritten; do
    mkdir "$OUT/$phase"
    cd "$OUT/$phase"
    ftl-stats --phase "$phase"
    fio /tmp/one-loop.fio --eta=never --output-format=json --output=fio.json
done
cd "$OUT"
nvme flush /dev/nvme0n1 >/dev/null
sleep 1 # lets GC come to rest
nvme smart-log /dev/nvme0 >smart-log.txt
nvme ocp smart-add-log /dev/nvme0 >ocp-smart-add-log.txt 2>&1
