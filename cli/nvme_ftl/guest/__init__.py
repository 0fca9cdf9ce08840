# SPDX-License-Identifier: MIT
"""Everything that needs a guest: building QEMU and the guest, and running jobs in them.

`job.run()` is the way in.
"""
