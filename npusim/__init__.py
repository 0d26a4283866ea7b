"""A bit-accurate simulator of the Ascend NPU kernel pipeline."""
