# SPDX-License-Identifier: MIT
"""What `import nvme_ftl` gives. It calls the same operations as the commands do."""
