"""The steps of fitting a kernel mix: weigh the blocks, tune, self-train, solve and calibrate."""
