# SPDX-License-Identifier: MIT
builtin_profiles = custom_target(
  output: 'builtin_profiles.c',
  input: profile_files,
  command: [find_program('config/embed_profiles.py'), '@INPUT@'],
  capture: true,
)

subdir('schemes')

core_dependencies = [
  nand_model_dep,
  dependency('inih'),
  dependency('jansson', version: '>=2.14'),
  dependency('liburing'),
  dependency('libxxhash', version: '>=0.8'),
]
core_includes = include_directories('.', 'include')

libnvme_ftl = shared_library(
  'nvme-ftl',
  builtin_profiles,
  'ageing.c',
  'drive.c',
  'config/config.c',
  'config/describe.c',
  'config/host_memory.c',
  'config/messages.c',
  'config/options.c',
  'config/profile.c',
  'config/resolve.c',
  'config/values.c',
  'engine/arbiter.c',
  'engine/engine.c',
  'engine/ledger.c',
  'engine/pool.c',
  'host/buffer.c',
  'host/effect.c',
  'host/front.c',
  'host/idle.c',
  'host/pending.c',
  'host/staging.c',
  'host/trim_log.c',
  'image/header.c',
  'image/keys.c',
  'image/open.c',
  'image/save.c',
  'image/state.c',
  'image/steady_cache.c',
  'image/stream.c',
  'media/bad_blocks.c',
  'media/contents.c',
  'media/contents_file.c',
  'media/file_io.c',
  'media/flash.c',
  'media/recovery_log.c',
  'power/power.c',
  'power/scan.c',
  'power/twins.c',
  scheme_files,
  'space/allocation.c',
  'space/chores.c',
  'space/collector.c',
  'space/free_blocks.c',
  'space/levelling.c',
  'space/placement.c',
  'space/plane_choice.c',
  'space/space.c',
  'space/space_check.c',
  'space/space_recovery.c',
  'space/victims.c',
  'stats/activity.c',
  'stats/counters.c',
  'stats/details.c',
  'stats/figures.c',
  'stats/health.c',
  'stats/histogram.c',
  'stats/pause.c',
  'stats/phase_log.c',
  'stats/recorder.c',
  'stats/result.c',
  include_directories: core_includes,
  dependencies: core_dependencies,
  gnu_symbol_visibility: 'hidden',
  soversion: 0,
  install: true,
)
install_headers('include/nvme-ftl.h')

nvme_ftl_dep = declare_dependency(link_with: libnvme_ftl, include_directories: 'include')

# For tests, which reach past the public header.
core_internals_dep = declare_dependency(
  include_directories: core_includes,
  dependencies: core_dependencies,
)

import('pkgconfig').generate(
  libnvme_ftl,
  description: 'A flash translation layer over a timing-accurate NAND model',
)
