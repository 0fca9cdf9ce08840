#!/bin/sh
# SPDX-License-Identifier: MIT
# Builds the module in the guest, which has the compiler and the headers of its own kernel, and
# tries it. It needs --package linux-headers,make and this folder. See docs/guides/kernel.md.
set -eu
make -s -C "/lib/modules/$(uname -r)/build" M=/root/module modules
cp module/first_block.ko "$OUT"
insmod module/first_block.ko
dmesg | grep 'first_block: read'
