# SPDX-License-Identifier: MIT
"""Users' files as text."""

import codecs

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that Windows tools save. Raises UnicodeDecodeError if it is damaged.

    `errors` applies to UTF-8 alone.
    """
    if data.startswith(_UTF16_MARKS):
        return data.decode("utf-16")
    return data.decode("utf-8-sig", errors)
