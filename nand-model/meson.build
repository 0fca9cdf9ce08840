# SPDX-License-Identifier: MIT
nand_model = static_library(
  'nand-model',
  'support/fatal.c',
  'support/memory.c',
  'support/sparse_table.c',
  'array.c',
  'cell_time.c',
  'cells.c',
  'channel.c',
  'command.c',
  'event_queue.c',
  'faults.c',
  'scheduler.c',
  dependencies: math,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

nand_model_dep = declare_dependency(
  link_with: nand_model,
  include_directories: '.',
  dependencies: math,
)
