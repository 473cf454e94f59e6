"""Texture measures of arrays: entropy maps, periods, and the families of features.

Each family is a package, listed in `registry`. `settings` picks `columns` from them and makes a
`plan`, which `tables` applies to regions, after their `preparation`, and `maps` to windows.
"""
