"""Whether each point of a config leads to one recipe that its launcher would accept."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from posixpath import basename

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, Location, error
from sweepgate.core.layout import CHANGELOG_PATH
from sweepgate.core.revision import Revision
from sweepgate.core.wording import did_you_mean, listing, quoted
from sweepgate.core.yaml import Document, KeyPath
from sweepgate.plan.configs.catalog import Catalog
from sweepgate.plan.configs.config import Arm, Config
from sweepgate.plan.configs.schema import ALL_SCENARIOS, EVAL_RECIPE, RECIPE, VIDEO
from sweepgate.plan.expand import Expander
from sweepgate.plan.filters import Filters
from sweepgate.plan.recipes import SHARED_FOLDER, bound_values, conflicts, reference, split_reference
from sweepgate.plan.rows import Job, Row, concurrencies
from sweepgate.plan.variants import BASE, ZIP, Variant, dig, is_bundle, leaves, variants, zip_lengths

_RULE = "recipe-reference"
_FABRIC = "@fabric."
_VIDEO_PROJECT = "video-generation"  # at the repository's root


def reference_findings(config: Config, catalog: Catalog) -> list[Finding]:
    arms = [arm for arm in config.all_arms if arm.data.get(RECIPE)]
    found: list[Finding] = []
    for arm in arms:
        try:
            jobs = Expander.of(catalog).arm_jobs([arm], Filters(scenarios=ALL_SCENARIOS))
            found += _arm_findings(jobs, catalog, RECIPE)
            if arm.data.get(EVAL_RECIPE):
                evals = [job.changed({"eval-only": True}) for job in jobs]
                found += _arm_findings(evals, catalog, EVAL_RECIPE)
        except BadFile as fault:
            found += fault.findings
    return list(dict.fromkeys(found))


def video_spec(revision: Revision, name: str) -> str:
    return revision.layout.tree_path(f"{_VIDEO_PROJECT}/specs/{name}")


def spec_findings(revision: Revision, config: Config) -> Iterator[Finding]:
    """A repository without the video project may get its specs in some other way."""
    names = {arm.item["spec"]: arm.keys[:-2] for arm in config.all_arms if arm.scenario == VIDEO}
    for name, keys in names.items():
        path = video_spec(revision, name)
        if not revision.exists(path) and revision.under(revision.layout.tree_path(_VIDEO_PROJECT)):
            message = f"{config.key}: `{revision.repository_path(path)}` does not exist."
            yield error(_RULE, message, config.at(*keys, "spec"), fix="Correct `spec`, or add the file.")


def recipe_arms(catalog: Catalog, *texts: str) -> Iterator[Arm]:
    """The arms with `srt-recipe`. Only a config that holds one of the texts, if any is given, is parsed."""
    for config in (catalog[key] for key in catalog.keys):
        written = config.block.text
        if not config.block.stands_alone or (RECIPE in written and any(t in written for t in texts or [""])):
            with suppress(BadFile):  # the rules for configs report it
                yield from (arm for arm in config.all_arms if arm.data.get(RECIPE))


def recipe_paths(arm: Arm) -> set[str]:
    references = filter(None, map(arm.recipe_reference, (RECIPE, EVAL_RECIPE)))
    return {split_reference(written)[0] for written in references}


def keys_selecting(catalog: Catalog, paths: Collection[str]) -> list[str]:
    """The configs whose recipes or videos are made from one of the files."""
    files = {path for path in paths if path.endswith((".yaml", ".yml"))} - {*catalog.masters, CHANGELOG_PATH}
    if any(path.startswith(f"{SHARED_FOLDER}/") for path in files):
        return [arm.config.key for arm in recipe_arms(catalog)]
    arms = recipe_arms(catalog, *map(basename, files)) if files else ()
    specs = {basename(path) for path in files if f"{_VIDEO_PROJECT}/" in path}
    return [arm.config.key for arm in arms if recipe_paths(arm) & files or arm.item.get("spec") in specs]


def _arm_findings(jobs: list[Job], catalog: Catalog, field: str) -> Iterator[Finding]:
    key, at = jobs[0].key, jobs[0].arm.at(field)
    path, selector = split_reference(reference(jobs[0].row))
    if fault := _reference_fault(catalog.recipes.document(path), path, selector):
        yield error(_RULE, f"{key}: {fault[0]}", at, fix=fault[1])
        return
    unserved = []
    for job in jobs:
        serving = catalog.recipes.serving(job.row)
        if len(serving) == 1:
            yield from _variant_findings(serving[0], job.row, catalog)
        else:
            unserved.append(job.row)
    if unserved:
        yield _unserved(key, unserved, at, catalog)


def _reference_fault(document: Document | None, path: str, selector: str | None) -> tuple[str, str] | None:
    if document is None:
        return f"`{path}` does not exist.", "Correct `srt-recipe-dir` or the file's name, or add the file."
    if not isinstance(document.data, dict):
        return f"`{path}` holds no recipe.", "Write the recipe as a mapping."
    if selector and not is_bundle(document):
        return f"`{path}` has no `base`, so it takes no selector.", f"Remove `:{selector}`."
    if not variants(document, selector):
        names = [BASE, *(str(variant.name) for variant in variants(document))]
        fix = did_you_mean(selector or "", names, f"Select one of {listing(names, 10)}.")
        return f"`{path}` has no {f'variant `{selector}`' if selector else 'override'}.", str(fix)
    return None


def _unserved(key: str, rows: list[Row], at: Location, catalog: Catalog) -> Finding:
    row = rows[0]
    candidates, serving = catalog.recipes.candidates(row), catalog.recipes.serving(row)
    concs = listing(conc for each in rows for conc in concurrencies(each))
    if serving:
        names = quoted(variant.name for variant in serving)
        message = f"{key}: several variants could serve concurrency {concs}: {names}."
        return error(_RULE, message, at, fix="Add a selector, such as `:override_<name>`, to the reference.")
    nearest = min(candidates, key=lambda variant: len(list(conflicts(variant, row))))
    keys, wanted = next(conflicts(nearest, row))
    message = (
        f"{key}: no variant of `{nearest.document.path}` serves concurrency {concs}. The nearest has "
        f"`{'.'.join(keys)}` {dig(nearest.data, *keys)} where the point needs {wanted}."
    )
    fix = "Add a variant for the point, or correct the arm."
    return error(_RULE, message, at, fix=fix, related=[_place(nearest, keys)])


def _variant_findings(variant: Variant, row: Row, catalog: Catalog) -> Iterator[Finding]:
    block = variant.layers[-1].root
    if block and block[0].startswith(ZIP):
        lengths = sorted(set(zip_lengths(variant.document.data[block[0]])) - {1})
        if len(lengths) > 1 or 0 in lengths:
            message = f"The lists of `{block[0]}` have {listing(lengths)} items."
            fix = "Give every list the same number of items, or a single one."
            yield error(_RULE, message, variant.document.at(*block), fix=fix)
    if catalog.recipes.shared_blocks(row):
        for keys in bound_values(variant, row):
            if dig(variant.data, *keys) is not None:
                message = f"The launcher writes `{'.'.join(keys)}`, and refuses a recipe that sets it."
                yield error(_RULE, message, _place(variant, keys), fix="Remove it.")
    yield from _fabric_findings(variant, row, catalog)


def _fabric_findings(variant: Variant, row: Row, catalog: Catalog) -> Iterator[Finding]:
    for keys, value in leaves(variant.data):
        if not (isinstance(value, str) and value.startswith(_FABRIC)):
            continue
        for name, fabric in catalog.runners.fabrics(row["runner"]).items():
            if fabric.get(value.removeprefix(_FABRIC)) is None:
                message = f"The cluster `{name}`, on which the recipe may run, has no `{value}`."
                fix = f"Add it to that cluster's `slurm.srt-slurm.fabric` in {catalog.runners_path}."
                yield error(_RULE, message, _place(variant, keys), fix=fix)


def _place(variant: Variant, keys: KeyPath) -> Location:
    document, written = variant.source(keys)
    return document.at(*written)
