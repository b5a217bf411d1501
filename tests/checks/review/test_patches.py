import pytest

from tests.support.review import FIXED_SCRIPT, LAUNCHER, RECIPE_PATH, RECIPES, result, review

PACKAGES = "/usr/lib/python3/dist-packages"
LOCATE = "ROOT=$(python3 -c 'import vllm; print(vllm.__file__)')\n"
SED = 'F=/sgl-workspace/sglang/python/sglang/x.py\nsed -i \\\n  "s/a/b/" "$F"\n'
PYTHON = "python3 - <<'PY'\nimport {0}\np = Path({0}.__file__)\np.write_text(p.read_text() + 'x')\nPY\n"
FINDER = "where() { python3 -c \"print(import_module('$1').__file__)\"; }\nF=$(where aiter.ops)\n"
REWRITE = "{} \"$F\" <<'PY'\nimport sys\nopen(sys.argv[1], 'w').write(source.replace('a', 'b'))\nPY\n"
DIFF = "--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-a\n+b\n"
WAIVER = """\
## What is patched
`tiny_fp8_h200.sh` edits the scheduler.
## Why the stock image cannot run
It crashes.
## Upstream
https://github.com/vllm-project/vllm/pull/1
## Removal plan
Drop it with the next image.
"""

LINES = {
    "sed through a variable": (SED, "fail"),
    "patch in a function": (LOCATE + 'fix() { (cd "$1" && patch -p1 < "$2"); }\nfix "$ROOT" x\n', "fail"),
    "python": (PYTHON.format("vllm"), "fail"),
    "overwrite": ("cp x.py /usr/lib/python3/dist-packages/aiter/ops.py\n", "fail"),
    "mount": ('docker run -v "$PWD/x.py:/sgl-workspace/sglang/x.py:ro" image\n', "fail"),
    "sitecustomize": ('echo "import hack" > "$D/sitecustomize.py"\n', "fail"),
    "engine wheel": ("pip install --no-deps flashinfer-python==0.6\n", "fail"),
    "rebuild": ("cd /tmp/aiter\npip install -e .\n", "fail"),
    "in a string": ('srun bash -c "pip install vllm==1"\n', "fail"),
    "behind sudo": (f"sudo -E timeout 9 cp x.py {PACKAGES}/vllm/\n", "fail"),
    "another commit": ("git -c a=b -C /sgl-workspace/sglang checkout abc\n", "fail"),
    "xargs": (f"grep -rl a {PACKAGES}/vllm | xargs sed -i s/a/b/\n", "fail"),
    "download": (f"curl -fsSLo {PACKAGES}/vllm/x.py https://example.invalid/x\n", "fail"),
    "opened to write": (f"python3 -c \"open('{PACKAGES}/vllm/x.py', 'w').write('')\"\n", "fail"),
    "target from a function": (FINDER + REWRITE.format("python3 -"), "fail"),
    "python through a function": (FINDER + REWRITE.format("fix"), "fail"),
    "python on an unknown file": (REWRITE.format("python3 -"), "human"),
    "python on a recipe": ("F=recipe.yaml\n" + REWRITE.format("python3 -"), "pass"),
    "cloned engine": ("git clone https://example.invalid/fork/sglang.git\n", "human"),
    "unnamed package": ('pip install "$WHEEL"\n', "human"),
    "back from the engine": ("pushd /sgl-workspace/sglang\npopd\ncp a.py b.py\n", "pass"),
    "generated code": ('eval "$(python3 -c "print(f\'\\"\')")"\npip install datasets\n', "pass"),
    "router": ("pip install vllm-router==0.1\n", "human"),
    "unresolved": ('sed -i s/a/b/ "$TARGET"\n', "human"),
    "unreadable": ("if pip install (\n", "human"),
    "client packages": ("pip install -q datasets pandas\n", "pass"),
    "eval harness": (PYTHON.format("lm_eval"), "pass"),
    "recipe edit": ('sed -i s/a/b/ "$CONFIG_FILE"\n', "pass"),
    "library path": ("export LD_LIBRARY_PATH=/usr/lib/python3/dist-packages/nvidia\n", "pass"),
    "comment and echo": ('# pip install vllm\necho "pip install vllm" > /sgl-workspace/x.log\n', "pass"),
}


@pytest.mark.parametrize(("lines", "expected"), LINES.values(), ids=LINES)
def test_engine_patch(repo, lines, expected):
    repo.append(FIXED_SCRIPT, lines)
    assert result(repo, "engine-patch") == expected


@pytest.mark.parametrize(
    ("target", "expected"), [("src/srtctl/backends/vllm.py", "pass"), ("vllm/x.py", "fail")]
)
def test_a_patch_file_is_judged_by_its_targets(repo, target, expected):
    repo.write({"runners/patches/vllm.patch": DIFF.format(target)})
    repo.append(LAUNCHER, 'git apply "$GITHUB_WORKSPACE/runners/patches/vllm.patch"\n')
    assert result(repo, "engine-patch") == expected


@pytest.mark.parametrize(("script", "expected"), [("fixes.sh", "fail"), ("elsewhere.sh", "human")])
def test_a_newly_selected_setup_script_is_followed(repo, script, expected):
    repo.commit({f"{RECIPES}/configs/fixes.sh": SED})
    repo.append(RECIPE_PATH, f"setup_script: {script}\n")
    assert result(repo, "engine-patch") == expected


def test_an_old_patch_does_not_fail_a_change_nor_does_its_removal(repo):
    repo.commit({FIXED_SCRIPT: SED})
    for text in (f"echo start\n{SED}", "echo start\n"):
        repo.write({FIXED_SCRIPT: text})
        assert result(repo, "engine-patch") == "pass"


@pytest.mark.parametrize(
    ("number", "text", "expected"),
    [
        (7, WAIVER, "pass"),
        (8, WAIVER, "fail"),
        (7, WAIVER.replace("tiny_fp8_h200.sh", "other.sh"), "fail"),
        (7, WAIVER.replace("Drop it with the next image.", "TBD"), "fail"),
        (7, WAIVER.replace("https://", ""), "fail"),
    ],
)
def test_waiver(repo, number, text, expected):
    repo.write({FIXED_SCRIPT: SED, f"docs/waiver/{number}.md": text})
    assert result(repo, "engine-patch", "--pr", "7") == expected


def test_a_waived_patch_that_grows_needs_a_person(repo):
    repo.write({FIXED_SCRIPT: SED, "docs/waiver/7.md": WAIVER})
    assert review(repo).json["waivers"] == ["docs/waiver/7.md"]
    repo.commit()
    repo.replace(FIXED_SCRIPT, "s/a/b/", "s/a/b/;s/c/d/")
    assert result(repo, "engine-patch", "--pr", "9") == "human"


def test_a_waiver_may_not_go_before_its_patch(repo):
    repo.commit({FIXED_SCRIPT: SED, "docs/waiver/7.md": WAIVER})
    repo.write({"docs/waiver/7.md": None})
    assert result(repo, "engine-patch") == "fail"
    repo.write({FIXED_SCRIPT: "echo start\n"})
    assert result(repo, "engine-patch") == "pass"


def test_a_patcher_is_followed_into_any_folder(repo):
    repo.write({"tools/fix.sh": SED})
    repo.append(FIXED_SCRIPT, "bash /workspace/tools/fix.sh\n")
    assert result(repo, "engine-patch") == "fail"


def test_a_committed_sitecustomize_is_a_patch(repo):
    repo.write({"benchmarks/hooks/sitecustomize.py": "import vllm\nvllm.limit = 1\n"})
    assert result(repo, "engine-patch") == "fail"


SKIP = '{"text_config": {"use_index_cache": true, "index_topk_freq": 4}}'
EDIT = "python3 - <<'PY'\nconfig['{}'] = 2\n(model / 'config.json').write_text(json.dumps(config))\nPY\n"


@pytest.mark.parametrize(
    ("path", "lines", "expected"),
    [
        (FIXED_SCRIPT, f"serve --hf-overrides '{SKIP}'\n", "fail"),
        (FIXED_SCRIPT, f"X='{SKIP}'\nserve --hf-overrides \\\n  \"$X\"\n", "fail"),
        (FIXED_SCRIPT, f"ARGS=(\"--hf-overrides\" '{SKIP}')\n", "fail"),
        (FIXED_SCRIPT, f"N=4\nserve --hf-overrides '{SKIP}'\n".replace(": 4", ": '${N}'"), "fail"),
        (
            FIXED_SCRIPT,
            "serve --hf-overrides.use_index_cache true --hf-overrides.index_topk_freq=4\n",
            "fail",
        ),
        (FIXED_SCRIPT, """serve --hf-overrides '{"quantization_config": {"skip_layers": 1}}'\n""", "pass"),
        (FIXED_SCRIPT, """serve --hf-overrides '{"rope_scaling": {"factor": 4}, "n_layer": 1}'\n""", "fail"),
        (FIXED_SCRIPT, f"# --hf-overrides '{SKIP}'\n", "pass"),
        (FIXED_SCRIPT, "serve --hf-overrides '{\"max_position_embeddings\": 8}'\n", "pass"),
        (FIXED_SCRIPT, 'serve --hf-overrides \'{"index_topk_pattern": "FS"}\'\n', "human"),
        (FIXED_SCRIPT, 'serve --hf-overrides "$(cat file)"\n', "human"),
        (FIXED_SCRIPT, EDIT.format("num_hidden_layers"), "fail"),
        (FIXED_SCRIPT, EDIT.format("pard_token"), "pass"),
        (RECIPE_PATH, "json-model-override-args: '{\"num_experts_per_tok\": 2}'\n", "fail"),
        (RECIPE_PATH, "hf_overrides:\n  use_index_cache: true\n  index_topk_freq: 2\n", "fail"),
    ],
)
def test_architecture(repo, path, lines, expected):
    repo.append(path, lines)
    assert result(repo, "architecture") == expected


def test_an_old_override_counts_once_its_line_is_edited(repo):
    repo.commit({FIXED_SCRIPT: f"serve --hf-overrides '{SKIP}'\n"})
    repo.append(FIXED_SCRIPT, "echo done\n")
    assert result(repo, "architecture") == "pass"
    repo.replace(FIXED_SCRIPT, "serve", "serve --fast")
    assert result(repo, "architecture") == "fail"


def test_a_waiver_may_name_the_patch_file_in_place_of_the_script(repo):
    repo.write({"benchmarks/patches/fix.patch": DIFF.format("vllm/x.py")})
    repo.write({"docs/waiver/7.md": WAIVER.replace("tiny_fp8_h200.sh", "fix.patch")})
    repo.append(FIXED_SCRIPT, 'P=benchmarks/patches/fix.patch\npatch -p1 < "$P"\n')
    assert result(repo, "engine-patch") == "pass"


@pytest.mark.parametrize(("line", "expected"), [("patch_engine", "fail"), ("# patch_engine", "pass")])
def test_a_sourced_files_patch_counts_once_its_function_is_called(repo, line, expected):
    repo.commit({"runners/fixes.sh": f"patch_engine() {{\n{SED}}}\n"})
    repo.append(FIXED_SCRIPT, "source runners/fixes.sh\n")
    assert result(repo, "engine-patch") == "pass"
    repo.commit()
    repo.append(FIXED_SCRIPT, f"{line}\n")
    assert result(repo, "engine-patch") == expected
