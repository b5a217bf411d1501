"""A generated repository, at a multiple of InferenceX's size."""

from tests.support import samples
from tests.support.repos import Repo

CONFIGS, ENTRIES, ADDED = 208, 772, 5


def generated_repository(path, scale):
    """Its last commit bumps the image of some configs and adds an entry for each."""
    template = samples.MASTER.partition("\n\n")[0] + "\n"
    template += "".join(
        f"      - {{ tp: {tp}, ep: {ep}, conc-list: [8] }}\n" for tp in (2, 4) for ep in range(1, 13)
    )
    keys = [f"tiny-fp8-h200-vllm-{number}" for number in range(CONFIGS * scale)]
    blocks = [template.replace("tiny-fp8-h200-vllm", key).replace("acme/Tiny", f"acme/{key}") for key in keys]
    log = [
        samples.entry(keys[n % len(keys)], link=n + 1, description="Tune it. " * 40)
        for n in range(ENTRIES * scale)
    ]

    def files():
        return {samples.MASTER_PATH: "\n".join(blocks), samples.CHANGELOG_PATH: "\n".join(log)}

    settings = {"configs/sweepgate.yaml": "matrix: {split-buckets: true}\n"}
    repo = Repo.create(path, samples.FILES | settings | files())
    for index in range(ADDED * scale):
        blocks[index] = blocks[index].replace("v0.10.0", "v0.11.0")
        log.append(samples.entry(keys[index]))
    repo.commit(files())
    return repo.path
