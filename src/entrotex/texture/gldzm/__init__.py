"""Grey level distance zones: how deep inside the region the patches of one level lie."""
