"""Sizes past which input is refused. Each is far above real use; docs/formats.md lists them."""

TEXT_FILE_BYTES = 16 * 2**20
YAML_DEPTH = 64
YAML_VALUES = 1_000_000  # in one document, aliases expanded
MATRIX_ROWS = 100_000
SCRIPT_BYTES = 2**20
SCRIPT_STEPS = 200_000  # statements evaluated for one job
