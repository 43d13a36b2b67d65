"""What the parts share: containers, wrappers, warnings and extras."""
