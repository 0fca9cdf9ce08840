# SPDX-License-Identifier: MIT
"""Verdicts as JUnit XML, which CI systems show as tests."""

from collections.abc import Sequence
from xml.etree import ElementTree

from .verdict import Verdict


def _legal(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(c if c.isprintable() or c in "\n\t" else "?" for c in text)


def render(verdicts: Sequence[Verdict], cautions: Sequence[str] = ()) -> str:
    """Cautions are properties of the suite, and the first case's stderr, which more tools show."""
    counts = {
        "tests": str(len(verdicts)),
        "failures": str(sum(not verdict.passed for verdict in verdicts)),
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="nvme-ftl", errors="0")
    if cautions:
        properties = ElementTree.SubElement(suite, "properties")
        for caution in cautions:
            ElementTree.SubElement(properties, "property", name="caution", value=_legal(caution))
    for verdict in verdicts:
        case = ElementTree.SubElement(
            suite, "testcase", classname=f"nvme-ftl.{verdict.kind}", name=_legal(verdict.name)
        )
        detail = _legal(verdict.detail)
        if verdict.passed:
            ElementTree.SubElement(case, "system-out").text = detail
        else:
            ElementTree.SubElement(case, "failure", message=detail).text = detail
        if cautions and verdict is verdicts[0]:
            lines = (f"caution: {_legal(caution)}" for caution in cautions)
            ElementTree.SubElement(case, "system-err").text = "\n".join(lines)
    ElementTree.indent(root)
    body = ElementTree.tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'
