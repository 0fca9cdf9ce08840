#!/bin/sh
# SPDX-License-Identifier: MIT
# The demo's load for three drive-fulls, with the worst latency of every 50 ms.
set -eu
cd "$OUT"
sed -e 's/^loops=.*/loops=3/' -e 's/^log_avg_msec=.*/log_avg_msec=50/' \
    -e '$ a write_lat_log=write-cliff' -e '$ a log_window_value=max' \
    /usr/share/nvme-ftl/jobs/write-cliff.fio >/tmp/job.fio
fio /tmp/job.fio --eta=never --output=fio.txt
