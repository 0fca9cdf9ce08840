#!/bin/sh
# SPDX-License-Identifier: MIT
exec append check
