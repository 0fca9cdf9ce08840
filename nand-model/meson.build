# SPDX-License-Identifier: MIT
subdir('schedulers')

nand_model = static_library(
  'nand-model',
  'support/fatal.c',
  'support/figures.c',
  'support/memory.c',
  'support/module.c',
  'support/policy.c',
  'support/real_math.c',
  'support/sparse_table.c',
  'array.c',
  'bit_errors.c',
  'cell_time.c',
  'cells.c',
  'channel.c',
  'chip.c',
  'command.c',
  'event_queue.c',
  'faults.c',
  'keys.c',
  'scheduler.c',
  'supply.c',
  scheduler_files,
  include_directories: public_headers,
  dependencies: math,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

nand_model_dep = declare_dependency(
  link_with: nand_model,
  include_directories: [include_directories('.'), public_headers],
  dependencies: math,
)
