"""The drop-in scripts of `utils/`: InferenceX's flags, stdout and exit codes over our own functions."""
