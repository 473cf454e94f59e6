"""Sums over every sliding window of a tile. Start at `layout`, which says what a window is.

Σ f(count) over a window's histogram (`sums`) has three kernels, which give the same bits:

- `comparing` needs no histogram, and is fastest in the smallest windows;
- `exchanging` follows the pixels that enter and leave, so its work grows with the width;
- `sweeping` follows the levels that are present, so it is fastest in wide or smooth windows.

`choice` picks one. `blending` and `norms` do what one table of counts cannot, on the `strips` of
`exchanging`. `boxes` adds up functions of pairs, packed into `words`.
"""
