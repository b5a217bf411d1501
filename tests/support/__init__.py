import os
from pathlib import Path

PROJECT = Path(__file__).parents[2]
CORPUS = Path(os.environ.get("SWEEPGATE_CORPUS", PROJECT.parent / "shared" / "corpus"))
