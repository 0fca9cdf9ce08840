# SPDX-License-Identifier: MIT
suites = [
  'conformance/page_level.c',
]

core_tests = executable(
  'core-tests',
  'harness.c',
  'rig.c',
  'conformance/model.c',
  suites,
  objects: libnvme_ftl.extract_all_objects(recursive: false),
  dependencies: [core_internals_dep, dependency('cunit')],
)

foreach suite : suites
  name = suite.split('/')[-1]
  test(suite, core_tests, args: name, timeout: 1800)
endforeach
