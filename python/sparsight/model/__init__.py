"""What fitting leaves: one immutable value, with its calibration, explanations and files."""
