# SPDX-License-Identifier: GPL-2.0-or-later
# Part of QEMU's build, which sees this folder as hw/nvme-ftl.
system_ss.add(when: 'CONFIG_NVME_PCI', if_true: [
  dependency('nvme-ftl'),
  declare_dependency(link_args: '-Wl,--enable-new-dtags,-rpath,$ORIGIN/../../..'), # as it is installed
  files(
    'admin.c',
    'copy.c',
    'cpu-load.c',
    'device.c',
    'events.c',
    'faults.c',
    'fdp.c',
    'features.c',
    'files.c',
    'forked-cuts.c',
    'group-logs.c',
    'health.c',
    'history.c',
    'identify.c',
    'io.c',
    'lateness.c',
    'logs.c',
    'management.c',
    'namespaces.c',
    'pause.c',
    'phases.c',
    'polling.c',
    'power.c',
    'power-states.c',
    'progress.c',
    'request.c',
    'sanitize.c',
    'self-test.c',
    'slot.c',
    'start.c',
    'vendor-logs.c',
    'zones.c',
  ),
])
system_ss.add(when: ['CONFIG_ISA_BUS', 'CONFIG_NVME_PCI'], if_true: files('port.c', 'reruns.c', 'saved-boot.c'))
system_ss.add(when: 'CONFIG_VIRTIO_PCI', if_true: files(
  'host-files.c',
  'host-fuse.c',
  'host-tree.c',
  'layer.c',
))
