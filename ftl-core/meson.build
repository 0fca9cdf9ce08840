# SPDX-License-Identifier: MIT
builtin_profiles = custom_target(
  output: 'builtin_profiles.c',
  input: profile_files,
  command: [find_program('config/embed_profiles.py'), '@INPUT@'],
  capture: true,
)

core_dependencies = [nand_model_dep, dependency('inih'), dependency('jansson', version: '>=2.14')]
core_includes = include_directories('.', 'include')

libnvme_ftl = shared_library(
  'nvme-ftl',
  builtin_profiles,
  'ageing.c',
  'drive.c',
  'recovery.c',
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
  'host/pending.c',
  'host/trim_log.c',
  'media/contents.c',
  'media/flash.c',
  'schemes/table.c',
  'schemes/cached-map/cached_map.c',
  'schemes/cached-map/cached_map_keys.c',
  'schemes/cached-map/cdftl.c',
  'schemes/cached-map/dftl.c',
  'schemes/cached-map/fmmu.c',
  'schemes/cached-map/line_cache.c',
  'schemes/cached-map/lsftl.c',
  'schemes/cached-map/translation_store.c',
  'schemes/hybrid/bast.c',
  'schemes/hybrid/block_pool.c',
  'schemes/hybrid/block_sets.c',
  'schemes/hybrid/chip.c',
  'schemes/hybrid/fast.c',
  'schemes/hybrid/hybrid.c',
  'schemes/hybrid/hybrid_keys.c',
  'schemes/hybrid/kast.c',
  'schemes/hybrid/log_blocks.c',
  'schemes/hybrid/log_recovery.c',
  'schemes/hybrid/merge.c',
  'schemes/hybrid/superblock.c',
  'schemes/hybrid/vbp_fast.c',
  'schemes/page-level/page.c',
  'schemes/page-level/page_level.c',
  'space/allocation.c',
  'space/collector.c',
  'space/free_blocks.c',
  'space/placement.c',
  'space/plane_choice.c',
  'space/space.c',
  'space/space_recovery.c',
  'space/victims.c',
  'stats/counters.c',
  'stats/details.c',
  'stats/figures.c',
  'stats/histogram.c',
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
