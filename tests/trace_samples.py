# SPDX-License-Identifier: MIT
"""The same three requests in every format.

At 0 ms a page is written, at 1 ms it is read back, and at 2.5 ms two more are written.
"""

import struct

SAMPLES = {
    "spc": "0,16,4096,w,0.000000\n0,16,4096,R,0.001000\n0,32,8192,W,0.002500\n",
    "msr": (
        "128166372003111006,web,0,Write,8192,4096,49008\n"
        "128166372003121006,web,0,Read,8192,4096,78546\n"
        "128166372003136006,web,0,Write,16384,8192,57673\n"
    ),
    "ascii": "7000000 0 16 8 0\n8000000 0 16 8 1\n9500000 0 32 16 0\n",
    "fiu": (
        "89966522000000 4270 nfsd 16 8 W 6 0 00112233445566778899aabbccddeeff\n"
        "89966523000000 4270 nfsd 16 8 R 6 0 00112233445566778899aabbccddeeff\n"
        "89966524500000 4270 nfsd 32 16 W 6 0 ffeeddccbbaa99887766554433221100\n"
    ),
    "blkparse": (
        "  8,16   3        1     0.099000000  4528  Q  WS 16 + 8 [java]\n"
        "  8,16   3        2     0.099500000  4528  G  WS 16 + 8 [java]\n"
        "  8,16   3        3     0.099600000  4528  P   N [java]\n"
        "  8,16   3        4     0.100000000  4528  D  WS 16 + 8 [java]\n"
        "  8,16   3        0     0.100000100     0  m   N cfq4528S dispatched a request\n"
        "  8,16   3        5     0.100700000     0  C  WS 16 + 8 [0]\n"
        "  8,16   1        1     0.101000000  4528  D  RM 16 + 8 [Web Content]\n"
        "  8,16   1        2     0.101500000   310  D   R 36 (12 01 80 00 24 00 ..) [smartd]\n"
        "  8,16   1        3     0.102400000  4528  Q   W 32 + 8 [java]\n"
        "  8,16   1        4     0.102450000  4528  Q   W 40 + 8 [java]\n"
        "  8,16   1        5     0.102460000  4528  M   W 40 + 8 [java]\n"
        "  8,16   1        6     0.102500000  4528  D   W 32 + 16 [java]\n"
    ),
    "alibaba": (
        "3,W,8192,4096,1600000000000000\n3,R,8192,4096,1600000000001000\n"
        "3,W,16384,8192,1600000000002500\n"
    ),
    "systor": (
        "1500000000.000000000,0.000500000,W,2,8192,4096\n"
        "1500000000.001000000,0.000200000,R,2,8192,4096\n"
        "1500000000.002500000,0.000300000,W,2,16384,8192\n"
    ),
    "iolog2": (
        "fio version 2 iolog\n/dev/sdb add\n/dev/sdb open\n/dev/sdb write 8192 4096\n"
        "/dev/sdb wait 1000 0\n/dev/sdb read 8192 4096\n"
        "/dev/sdb wait 1500 0\n/dev/sdb write 16384 8192\n/dev/sdb close\n"
    ),
    "iolog3": (
        "fio version 3 iolog\n20 /dev/sdb add\n90 /dev/sdb open\n100 /dev/sdb write 8192 4096\n"
        "1100 /dev/sdb read 8192 4096\n2600 /dev/sdb write 16384 8192\n2700 /dev/sdb close\n"
    ),
}

# These cannot hold the same times, or be saved in all the same ways.
WHOLE_SECONDS = {
    "tencent": "1600000000,16,8,1,1283\n1600000001,16,8,0,1283\n1600000003,32,16,1,1283\n",
    "cloudphysics": "1,7000000,2a,4096,16\n1,7000001,28,4096,16\n1,7000003,8a,8192,32\n",
}
FTRACE = """# tracer: nop
#           TASK-PID     CPU#  |||||  TIMESTAMP  FUNCTION
   Web Content-101     [000] .....    10.000090: block_bio_queue: 259,0 WS 16 + 8 [Web Content]
   Web Content-101     [000] .....    10.000095: block_plug: [Web Content]
   Web Content-101     [000] .....    10.000100: block_rq_issue: 259,0 WS 4096 () 16 + 8 none,0 [W]
          <idle>-0       [000] d.h1.    10.000700: block_rq_complete: 259,0 WS () 16 + 8 be,0,4 [0]
    kworker/0:1H-65      [001] .....    10.001100: block_rq_issue: 259,0 RA 4096 () 16 + 8 [k/0:1H]
          smartd-310     [001] .....    10.001200: block_rq_issue: 259,0 N 0 (12 01 80) 0 + 0 [s]
             fio-102     [001] .....    10.002600: block_rq_issue: 259,0 W 8192 () 32 + 16 [fio]
"""
PERF_SCRIPT = """\
             fio   101 [000]    10.000100: block:block_rq_issue: 259,0 WS 4096 () 16 + 8 [fio]
\tffffffff8151c3e5 blk_mq_start_request+0xa5 ([kernel.kallsyms])

         swapper     0 [000]    10.000700: block:block_rq_complete: 259,0 WS () 16 + 8 [0]
             fio   101 [000]    10.001100: block:block_rq_issue: 259,0 R 4096 () 16 + 8 [fio]
             fio   101 [000]    10.002600:   1 block:block_rq_issue: 259,0 W 8192 () 32 + 16 [fio]
"""


def blktrace(events, order="<"):
    """The binary form of (ns, sector, bytes, categories, action[, payload]), on the device 8,16."""
    records = []
    for time_ns, sector, size, categories, action, *payload in events:
        more = b"".join(payload)
        fields = (
            time_ns,
            sector,
            size,
            categories << 16 | action,
            1,
            8 << 20 | 16,
            0,
            0,
            len(more),
        )
        records.append(struct.pack(f"{order}IIQQIIIIIHH", 0x65617407, 0, *fields) + more)
    return b"".join(records)


# From Linux's blktrace_api.h.
TC_READ, TC_WRITE, TC_FLUSH, TC_NOTIFY, TC_DISCARD, TC_FUA = (1 << n for n in (0, 1, 2, 10, 13, 15))
QUEUED, ISSUED, COMPLETED = 1, 7, 8
BLKTRACE_BY_CPU = [
    [
        (0, 0, 0, TC_NOTIFY, 1, b"a process's name"),
        (900, 16, 4096, TC_WRITE, QUEUED),
        (1000, 16, 4096, TC_WRITE, ISSUED),
        (2_501_000, 32, 8192, TC_WRITE, ISSUED),
    ],
    [],
    [(600_000, 16, 4096, TC_WRITE, COMPLETED), (1_001_000, 16, 4096, TC_READ, ISSUED)],
]

BLKPARSE_SUMMARY = """CPU1 (8,16):
 Reads Queued:           0,        0KiB\t Writes Queued:           2,        8KiB
 Read Dispatches:        1,        4KiB\t Write Dispatches:        1,        8KiB
 Read depth:             1        \t Write depth:             1
 IO unplugs:             0        \t Timer unplugs:           0

Total (8,16):
 Reads Queued:           0,        0KiB\t Writes Queued:           3,       12KiB

Throughput (R/W): 0KiB/s / 0KiB/s
Events (8,16): 12 entries
Skips: 0 forward (0 -   0.0%)
Input file sdb.blktrace.0 added
"""

# On four dies with no command time, a lone write takes 510 us and a lone read 60 us.
RECORDING = """nvme-ftl-record 1
release {release}
seed 5
precondition none
{keys}
1000 write 0 4096 -
511000 done 0 510000
600000 reset
700000 read 0 4096 -
760000 done 1 60000
800000 read 18446744073709547520 4096 -
900000 write 4096 4096 fua
1410000 done 3 510000
2000000 end 4
"""
