"""What IBSI does to a region before it is counted: cut out, resample, re-segment and bin."""
