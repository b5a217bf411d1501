"""Our launcher and recipe under the real srt-slurm. It is on no package index, so it must be on PATH."""

import json
import shutil
from pathlib import Path

import pytest

SRTCTL = shutil.which("srtctl")
# Like the batch job, this starts in another folder and loads the submitted recipe again.
SBATCH = """#!{python}
import json, os
from srtctl.core.config import get_srtslurm_setting, load_config

recipe = os.path.abspath("benchmarks/multi_node/srt-slurm-" + os.environ["CONFIG_FILE"])
os.chdir("/")
config = load_config(recipe)
seen = [config.model.path, config.model.container, get_srtslurm_setting("default_mounts")]
with open("{seen}", "w") as file:
    json.dump([*seen, config.backend.get_environment_for_mode("decode")], file)
print("Submitted batch job 41")
"""


@pytest.mark.service
@pytest.mark.skipif(not SRTCTL, reason="srtctl is not on PATH")
def test_the_job_keeps_the_users_weights_image_and_cache(bench, tmp_path):
    seen = tmp_path / "seen.json"
    (bench.tools / "srtctl").unlink()
    (bench.tools / "sbatch").write_text(SBATCH.format(python=Path(SRTCTL).with_name("python"), seen=seen))
    bench.model = tmp_path / "weights"
    bench.model.mkdir()

    result = bench.sweep("--key", "dsr1-fp8-h200-dynamo-vllm", "--no-evals")

    assert "left no" in result.out, result.out  # it was submitted and followed, but nothing was measured
    weights, image, mounts, environment = json.loads(seen.read_text())
    assert (weights, Path(image).name) == (str(bench.model), "image.sqsh")
    assert mounts[bench.env["HF_HUB_CACHE"]] == environment["HF_HOME"] == environment["HF_HUB_CACHE"]
