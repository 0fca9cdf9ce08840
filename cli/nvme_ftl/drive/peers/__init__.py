# SPDX-License-Identifier: MIT
"""Other simulators' drives as our keys, with a list of what does not carry over.

translation     what both give
mqsim           MQSim's ssdconfig.xml
mqsim_workload  MQSim's workload.xml, as arguments of `replay`
femu_line       FEMU's options, from its device line or the script that builds it
femu_black_box  its conventional drive, with or without FDP
femu_zoned      its zoned drive
femu            either of those, by its mode
source          which simulator a user's text or file is for
"""
