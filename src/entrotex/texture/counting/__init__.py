"""What the families share: the regions to count, the rules for it, and the sums that come back."""
