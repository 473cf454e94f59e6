"""Find defects, having seen only good images.

A `search` cuts an image into `tiles` of `cells`, and one of the `recipes` gives each cell its
`features`. A `panel` judges those by several `cues`, which a `scale` blends into `heat`.
The `model` holds that against a `threshold`, and gives a `finding` with the defects' `outlines`.

`training` takes `examples` from the `good_images`, with defects from `synthesis`. After their
`screening`, `fitting` cross-validates each scale.
"""
