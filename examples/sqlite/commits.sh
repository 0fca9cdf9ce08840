#!/bin/bash
# SPDX-License-Identifier: MIT
# Small SQLite transactions on ext4 and on xfs, each on a drive of its own. It needs two drives,
# and --package sqlite3. See docs/guides/applications.md.
set -eu
rows=20000
commits=3000 # enough for GC to go through several cycles

workload() {
    echo 'PRAGMA synchronous = FULL;'
    for ((i = 0; i < commits; i++)); do
        echo "UPDATE t SET value = randomblob(200) WHERE id = $((i * 7919 % rows + 1));"
    done
}

measure() {
    local type=$1 drive=$2 folder=/mnt/$1
    "mkfs.$type" -q "${@:3}" "$drive"
    mkdir "$folder"
    mount -t "$type" "$drive" "$folder"
    sqlite3 "$folder/db" "CREATE TABLE t (id INTEGER PRIMARY KEY, value BLOB);
        INSERT INTO t SELECT value, randomblob(200) FROM generate_series(1, $rows);"
    sync
    ftl-stats --reset "$drive"
    local started_us=${EPOCHREALTIME/./}
    workload | sqlite3 "$folder/db"
    local commit_us=$(((${EPOCHREALTIME/./} - started_us) / commits))
    umount "$folder"
    ftl-stats "$drive" | awk -v type="$type" -v commits=$commits -v commit_us="$commit_us" '
        { figure[$1] = $2 }
        END {
            printf "%-5s %10d %12.1f %14.2f %13d\n", type, commit_us,
                figure["host.write.bytes"] / commits / 1024, figure["flash.write_amplification"],
                figure["host.flush.latency_ns.p99"] / 1000
        }'
}

{
    echo '       us/commit   KiB/commit  amplification  flush p99 us'
    # Without a discard, the aged drive stays full.
    measure ext4 /dev/nvme0n1 -E nodiscard,lazy_itable_init=0,lazy_journal_init=0
    measure xfs /dev/nvme1n1 -K
} | tee "$OUT/table.txt"
exit "${PIPESTATUS[0]}"
