# The time model's figures for Ascend 950. The units and the grades are those of ascend910b.yaml.

launch_us: 0.25            # [guess] from task time minus core time
launch_per_core_us: 0.01   # [guess] the same
wave_us: 0.6               # [doc GRID]
prologue: 300              # [guess]
prologue_with_tpipe: 892   # [guess] the 910B's
sync_all: 1000             # [guess] two stores and two loads through L2

issue: 15.4                # [fit 7]
issue_depth: 32            # [guess]
queue_call: 24.15          # [guess] the 910B's
scalar_access: 11.3        # [guess] the 910B's

vector_start: 34.3         # [fit 11]
vector_start_with_tpipe: 34.3  # [guess]
vector_issue_width: 2      # [doc APX] but for the reductions
fused_library: true        # [src] asc-devkit, impl/adv_api/detail/math/: one loop on registers

cycles_per_repeat:
  simple: [1, 1]               # [doc APX]; [guess] for Brcb, the transposes and CreateVecIndex
  integer_arithmetic: [2, 2]   # [doc APX]
  transcendental: [8, 4]       # [doc APX]
  reciprocal: [8, 4]           # [guess] they divide
  multiply_add: [1, 1]         # [doc APX]
  cast: [1, 1]                 # [doc APX]
  integer_cast: [2, 2]         # [doc APX]
  reduce_repeat: [1, 1]        # [doc APX]
  reduce_block: [1, 1]         # [doc APX]
  gather: [2, 2]               # [doc APX]
  gather_mask: [2, 2]          # [guess] as Gather
  sort: [32, 32]               # [guess] the 910B's rate, at two issues a cycle

bank_groups: 8             # [doc BP bank_conflict_3510]
bank_bytes: 256            # [doc BP bank_conflict_3510]
conflicts_by_address: false  # [fit 3] two sources take two cycles wherever they lie

load_bytes_per_cycle: 100  # [src INI]
store_bytes_per_cycle: 100 # [src INI]
hbm_tb_s: 1.63             # [fit 12]; the vendor quotes 1.6 [doc BP data_copy]
l2_tb_s: 5.38              # [fit 1]; the vendor quotes 5.2
hbm_latency: 643           # [fit 1]
l2_latency: 220            # [src KPP]
store_latency: 280         # [src KPP]
least_copy: 39.5           # [fit 1]
line_bytes: 128            # [doc BP data_copy]

median_error: 1.8
worst_error: 24.1
resolution: 15

variants:
  Ascend950DT_*: {hbm_tb_s: 4.07}  # [src INI] 2.5 times the PR's rate; no measurement is published
