"""Find defects, having seen only good images.

An image is cut into `tiles` of cells, and each cell gets `descriptions` at several depths. A
`memory` of good cells says how far each is from the nearest. A `scale` weighs those distances into
`heat`, after `fitting` to `examples` with defects from `synthesis`. The `model` joins
a `search` at one or two scales with a `threshold`.
"""
