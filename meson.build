# SPDX-License-Identifier: MIT
project(
  'nvme-ftl',
  'c',
  version: '0.1.0',
  license: ['MIT', 'GPL-2.0-or-later'],
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'buildtype=release', 'b_lto=true', 'warning_level=2'],
)

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-ffp-contract=off', # figures must not depend on the optimiser or the processor
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  language: 'c',
)
math = compiler.find_library('m')

subdir('nand-model')
subdir('profiles')
subdir('ftl-core')
subdir('cli')
if get_option('tests')
  subdir('tests/core')
endif
