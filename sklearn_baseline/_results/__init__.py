"""The values that users get back, and their stored forms."""
