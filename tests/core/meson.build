# SPDX-License-Identifier: MIT
suites = [
  'config/keys.c',
  'conformance/drawn_drives.c',
  'conformance/every_scheme.c',
  'conformance/hybrids.c',
  'conformance/managed_drives.c',
  'conformance/page_level.c',
  'conformance/zones.c',
  'energy/caps.c',
  'energy/heat.c',
  'energy/joules.c',
  'energy/states.c',
  'host/causes.c',
  'host/commits.c',
  'host/flows.c',
  'host/injected_faults.c',
  'host/management.c',
  'host/misuse.c',
  'host/pause.c',
  'host/read_cache.c',
  'host/reclaim.c',
  'host/requests.c',
  'image/images.c',
  'media/bit_errors.c',
  'media/faults.c',
  'media/parity.c',
  'media/unreadable.c',
  'nand/commands.c',
  'nand/event_order.c',
  'nand/modern_cells.c',
  'nand/sparse.c',
  'power/atomic_writes.c',
  'power/cuts.c',
  'schemes/cached_maps.c',
  'schemes/merges.c',
  'schemes/zoned.c',
  'space/collection.c',
  'space/dynamic_cache.c',
  'space/relocation.c',
  'space/steady.c',
  'space/strategies.c',
  'space/streams.c',
  'support/file_io.c',
]

core_tests = executable(
  'core-tests',
  'harness.c',
  'rig.c',
  'conformance/model.c',
  'conformance/variety.c',
  suites,
  objects: libnvme_ftl.extract_all_objects(recursive: false),
  c_args: '-DIMAGE_SAMPLES="@0@"'.format(meson.current_source_dir() / 'image'),
  link_args: '-Wl,--wrap=io_uring_submit_and_wait',
  dependencies: [core_internals_dep, dependency('cunit')],
)

# Only so that the compiler's warnings and the linters see them.
static_library(
  'example-plugins',
  '../../examples/plugins/bplru.c',
  '../../examples/plugins/by_count.c',
  '../../examples/plugins/deadline.c',
  '../../examples/plugins/last_step.c',
  '../../examples/plugins/learned.c',
  '../../examples/plugins/radix.c',
  '../../examples/plugins/semi_preemptive.c',
  '../../examples/plugins/windowed.c',
  include_directories: public_headers,
)

foreach suite : suites
  name = suite.split('/')[-1]
  test(suite, core_tests, args: name, timeout: 1800)
endforeach
