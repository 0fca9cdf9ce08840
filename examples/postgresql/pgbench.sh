#!/bin/bash
# SPDX-License-Identifier: MIT
# PostgreSQL on the drive, under pgbench. It needs --package postgresql.
# --env may set CLIENTS, TRANSACTIONS (for each client) and SYNCHRONOUS_COMMIT.
set -euo pipefail
export PGOPTIONS="-c synchronous_commit=${SYNCHRONOUS_COMMIT:-on}"

mkfs.ext4 -q -E nodiscard /dev/nvme0n1 # without a discard, an aged drive stays full
mount -o noinit_itable /dev/nvme0n1 /mnt
cp -a /var/lib/postgresql/. /mnt # the cluster that the package made
mount --move /mnt /var/lib/postgresql
service postgresql start

sudo -u postgres pgbench --initialize --quiet postgres
sudo -u postgres psql --quiet --command CHECKPOINT
ftl-stats --reset
sudo -u postgres pgbench --no-vacuum --protocol=prepared --client="${CLIENTS:-4}" \
    --transactions="${TRANSACTIONS:-2000}" postgres | tee "$OUT/pgbench.txt"
ftl-stats --pause # the shutdown is not part of the load
service postgresql stop

awk '/^latency average/ { ms = $4 } /^tps/ { tps = $3 }
    END { printf "{\"tps\": %s, \"latency_ns\": %d}\n", tps, ms * 1e6 }' \
    "$OUT/pgbench.txt" >"$OUT/metrics.json"
