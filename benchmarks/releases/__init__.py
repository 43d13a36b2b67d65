"""The same seeded calls, run on a released commit and on the working tree."""
