"""The steps of fitting a kernel mix.

`evidence` weighs the blocks. A `lesson` chooses the noise and the views by `tuning`, and solves by
`ridge`. `self_training` guesses a pool's labels, from its `neighbours` and its classes' `shares`.
`calibration` turns scores into probabilities, given each class's `handicap` and the `priors`.
"""
