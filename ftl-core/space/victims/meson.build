# SPDX-License-Identifier: MIT
# The table of victim policies: a row NAME is the file NAME.c, which defines
# `const struct victim_policy NAME_policy`.
policies = [
  'greedy',
  'cost_benefit',
  'fifo',
  'd_choices',
]

policy_files = files('table.c', 'victims.c')
rows = []
foreach name : policies
  rows += 'ROW(type, @0@_policy)'.format(name)
  policy_files += files(name + '.c')
endforeach
configure_file(output: 'rows.h', configuration: {'POLICIES(ROW, type)': ' '.join(rows)})
