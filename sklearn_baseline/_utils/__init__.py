"""What all stages share: reading inputs and options, and handling users' estimators."""
