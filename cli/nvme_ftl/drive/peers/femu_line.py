# SPDX-License-Identifier: MIT
"""FEMU's devices and their options, from a command line or the script that builds it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...support.errors import BadInput

DEVICE = re.compile(r"(?:-device[ =\"']+|^\s*)femu(,\S*|(?=[\s\"']|$))", re.MULTILINE)
_SUBSYSTEM = re.compile(r"-device[ =]+femu-subsys(,\S*)")
_GLOBAL = re.compile(r"-global[ =]+femu\.(\S+)")
_ASSIGNMENT = re.compile(r"\s*(?:(?:then|else|export|local|readonly)\s+)*(\w+)(\+?)=(.*)")
_VARIABLE = re.compile(r"\$\{(\w+)(?::?[-=]([^${}]*))?\}|\$(\w+)")
_SIZE = re.compile(r"(\d+)([kmgt])", re.IGNORECASE)
_OF_QEMU = ("id", "serial", "bus", "addr", "nqn")
# FEMU's defaults of options that we have no key for. Giving one of these changes nothing.
_NEUTRAL = {"mapping": "page", "fdp.nrg": "1"} | dict.fromkeys(
    """ch_xfer_lat cmd_addr_lat pg_xfer_lat status_lat tplpbsy tplrbsy tplebsy trcbsy ecc_step_ns
    trim_lat_ns read_cache_mb mapping_cache_mb nand_bad_blocks err_read_unc_ppm err_write_fail_ppm
    pcie_prop_delay_ns multipoller_enabled vwc meta gc_strategy fdp.isolation_mode zns_zd_ext_size
    zns_num_conv_zones zns_zrwa_size zns_zrwafg_size zns_zrwa_num""".split(),  # noqa: SIM905
    "0",
)


class Options:
    """One device's properties. Any that is looked up counts as carried over."""

    def __init__(self, text: str) -> None:
        words = filter(None, re.split("(?<!,),(?!,)", text))  # QEMU doubles a comma in a value
        self.unread = {name: value for name, _, value in (word.partition("=") for word in words)}

    def number(self, name: str, default: int = 0) -> int:
        value = self.unread.pop(name, str(default))
        if size := _SIZE.fullmatch(value):
            return int(size[1]) << 10 * " kmgt".index(size[2].lower())
        try:
            if (number := int(value, 0)) >= 0:
                return number
        except ValueError:
            pass
        raise BadInput(f"FEMU's {name} is '{value}'; write it out as a whole number")

    def count(self, name: str, default: int) -> int:
        if not (count := self.number(name, default)):
            raise BadInput(f"FEMU's {name} must be at least 1")
        return count

    def is_on(self, name: str) -> bool:
        return self.unread.pop(name, "off").lower() in ("", "on", "yes", "true", "y")

    def leftovers(self) -> Iterator[str]:
        for name, value in self.unread.items():
            if name not in _OF_QEMU and value != _NEUTRAL.get(name):
                yield f"{name}={value}"


class Machine(NamedTuple):
    drive: Options
    subsystem: Options | None  # that the drive names
    not_carried: list[str]


def _expanded(script: str) -> tuple[str, dict[str, str]]:
    """Returns the script with its variables expanded, and the variables set under a condition.

    Nothing is run, so every assignment counts.
    """
    variables: dict[str, str] = {}
    conditional = {}
    commands = []
    depth = 0

    def value_of(name: re.Match[str]) -> str:
        return variables.get(name[1] or name[3], name[0] if name[2] is None else name[2])

    for line in re.sub(r"\\\r?\n", "", script).splitlines():
        line = re.sub(r"[\"']|(^|\s)#.*", "", line)
        for part in re.split(";|&&|\\|\\|", line):
            part = _VARIABLE.sub(value_of, part)
            first_word = "".join(part.split()[:1])
            depth += (first_word in ("if", "case")) - (first_word in ("fi", "esac"))
            if assigned := _ASSIGNMENT.fullmatch(part.rpartition(") ")[2] if depth else part):
                name, appends, value = assigned.groups()
                variables[name] = (variables.get(name, "") if appends else "") + value.strip()
                if depth or "&&" in line or "||" in line:
                    conditional[name] = value.strip()
            else:
                commands.append(part)
    return "\n".join([*commands, *variables.values()]), conditional


def read(line_or_script: str) -> Machine:
    text, conditional = _expanded(line_or_script)
    lines = list(dict.fromkeys(DEVICE.findall(text)))
    if not lines:
        raise BadInput("its '-device femu' is in a comment")
    line = ",".join([*_GLOBAL.findall(text), lines[0].removeprefix(",")])
    drive = Options(line)
    subsystems = {Options(each).unread.get("id"): each for each in _SUBSYSTEM.findall(text)}
    subsystem = None
    if (name := drive.unread.pop("subsys", None)) is not None:
        if name not in subsystems:
            raise BadInput(f"subsys={name} needs its '-device femu-subsys,id={name},...' too")
        subsystem = Options(subsystems[name])
        line += subsystems.pop(name)
    lost = [f"femu-subsys{each}: the drive does not name it" for each in subsystems.values()]
    if len(lines) > 1:
        lost.append(f"{len(lines) - 1} more FEMU devices: this is the first")
    lost += (
        f"the condition under which the script sets {name}: it is taken to hold, giving {value}"
        for name, value in conditional.items()
        if value and value.removeprefix("-device femu") in line
    )
    return Machine(drive, subsystem, lost)
