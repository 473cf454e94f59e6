"""`entrotex features`: `run` cuts cases into `crops`, lays them in `mosaics`, and makes `rows`."""
