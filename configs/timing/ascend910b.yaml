# The time model's figures for Atlas A2 and A3. docs/timing.md explains the model and lists the sources.
# Times are core cycles unless the key names a unit. A repeat is 256 B.
#
# Grades: [doc] the vendor's documentation, [src] the vendor's source, [fit N] fitted to about N published
# measurements (the same ones that benchmarks/timing_accuracy.py scores), [guess] no evidence.

launch_us: 0.597           # [fit 20] on a 40-core card
launch_per_core_us: 0.0385 # [fit 20] the same
wave_us: 0.6               # [guess] the 950's figure, for each further block on one core
prologue: 300              # [guess]
prologue_with_tpipe: 892   # [fit 14] includes reading the tiling from GM
sync_all: 614              # [guess] two stores and two loads through L2

issue: 17.9                # [fit 20] scalar time of one copy or vector call
issue_depth: 32            # [guess] instructions that the scalar pipe may run ahead of another
queue_call: 24.15          # [fit 14] 96.6 for AllocTensor, EnQue, DeQue and FreeTensor together
scalar_access: 11.3        # [fit 1] one GetValue or SetValue, with its loop's arithmetic

vector_start: 22.7         # [fit 24]
vector_start_with_tpipe: 37.4  # [fit 14] the cause of the extra 14.7 is unknown
vector_issue_width: 1      # [doc APX]
fused_library: false       # [src] asc-devkit, impl/adv_api/detail/math/: one call for each basic operation

# Cycles for one repeat of [16-bit or narrower, 32-bit or wider] elements.
cycles_per_repeat:
  simple: [1, 1]               # [doc APX]; [guess] for Brcb, the transposes and CreateVecIndex
  integer_arithmetic: [1, 1]   # [doc APX]
  transcendental: [4, 2]       # [doc APX] Exp, Ln, Sqrt, Div
  reciprocal: [1, 1]           # [doc APX] Reciprocal, Rsqrt
  multiply_add: [2, 2]         # [doc APX]; KPP measures 6
  cast: [1, 1]                 # [doc APX]
  integer_cast: [1, 1]         # [doc APX]
  reduce_repeat: [7, 7]        # [doc APX]
  reduce_block: [7, 1]         # [doc APX]
  gather: [25.6, 12.8]         # [doc APX] 5 elements a cycle
  gather_mask: [14, 14]        # [src KPP]
  sort: [16, 16]               # [doc APX] 2 elements a cycle; a repeat is 32 elements

bank_groups: 16            # [doc BP bank_conflict_ub]
bank_bytes: 65536          # [doc BP bank_conflict_ub]
conflicts_by_address: true # [fit 17]

load_bytes_per_cycle: 110  # [src INI] of one core
store_bytes_per_cycle: 86  # [src INI]
hbm_tb_s: 1.47             # [fit 8] the whole chip; the peak is 1.8 [doc BP data_copy]
l2_tb_s: 5.75              # [fit 1]; the vendor quotes 5.2
hbm_latency: 542           # [fit 2]
l2_latency: 158            # [fit 14]
store_latency: 149         # [fit 16]
least_copy: 21.1           # [fit 1]
line_bytes: 512            # [doc BP data_copy]

# In percent. tests/timing/test_accuracy.py holds the errors to what the benchmark measures.
median_error: 2.2
worst_error: 12.9
resolution: 15             # closer times are not ranked: one published pair that is 11% apart comes out as a tie

variants:
  Ascend910B4: {l2_tb_s: 3.21}  # [fit 14]
