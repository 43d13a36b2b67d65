"""The entry points for one model, and the function that runs the stages."""
