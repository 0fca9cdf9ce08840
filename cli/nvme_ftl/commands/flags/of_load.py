# SPDX-License-Identifier: MIT
"""The flags of traces, workloads and job files, which run together as flows."""

import argparse

from ...load.load import Load, parse_queue_depth, parse_time_scale
from ...support import units, values
from . import typed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command adds --fio and --env, which a guest takes too."""
    add = parser.add_argument_group("load").add_argument
    add(
        "trace",
        nargs="*",
        default=[],
        metavar="TRACE",
        help="a block trace or a recording; - for a pipe",
    )
    add(
        "--workload",
        action="append",
        metavar="SPEC",
        help="a generated load, such as rw=randwrite,bs=4k,iodepth=32,number_ios=100000",
    )
    add(
        "--weight",
        action="append",
        metavar="FLOW=N",
        help="its share under host.arbitration=weighted",
    )
    add("--fairness", action="store_true", help="run each flow alone too, and give its slowdown")
    add("--overlay", action="store_true", help="let all flows and devices share one address space")
    add(
        "--no-place",
        action="store_true",
        help="do not first write the data that the load reads but never wrote",
    )
    add(
        "--queue-depth",
        type=typed(parse_queue_depth),
        metavar="N",
        help="keep N requests outstanding, and ignore arrival times",
    )

    add = parser.add_argument_group("traces").add_argument
    add(
        "--format",
        metavar="NAME",
        help="spc, msr, ascii, fiu, alibaba, tencent, systor, cloudphysics, blkparse, blktrace, "
        "ftrace, iolog2, iolog3 or record (default: detected)",
    )
    add(
        "--columns",
        metavar="SPEC",
        help="any other, as in time:us,device,op,-,offset:bytes,size:sectors",
    )
    add("--time-unit", choices=units.TIME_UNITS_NS, help="of the times (default: the format's)")
    add(
        "--time-scale",
        type=typed(parse_time_scale),
        metavar="FACTOR",
        help="multiply times: 0.5 is twice as fast",
    )
    add(
        "--exact-times",
        action="store_true",
        help="requests with the same coarse stamp arrive at once, and not over its tick",
    )
    add(
        "--device",
        action="append",
        metavar="NAME,...",
        help="replay only these (default: all, side by side)",
    )
    add(
        "--window",
        type=typed(values.window_ns),
        metavar="FROM,TO",
        help="replay only this stretch, counted from the first request, such as 1h,90min",
    )
    add("--wrap", action="store_true", help="fold addresses beyond the drive back onto it")
    add(
        "--loop",
        type=typed(values.count),
        metavar="N",
        help="replay N times over; with --until-settled, at most N",
    )
    add(
        "--until-settled",
        action="store_true",
        help="repeat until GC rate and response time vary by under 1%% in five rounds",
    )


def from_args(args: argparse.Namespace) -> Load:
    given = Load(**{name: getattr(args, name) for name in Load._fields if hasattr(args, name)})
    return given._replace(env=[f"{name}={value}" for name, value in map(values.variable, args.env)])
