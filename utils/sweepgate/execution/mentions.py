"""Files that a job may use although no script is seen to hand them over: a net under the evaluation.

A name is enough here, whether it stands in a command, an exported variable or a file that the job uses.
"""

import fnmatch
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Set
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from sweepgate.core.revision import SUBMODULE, SYMLINK, Revision
from sweepgate.execution.launch import BENCHMARK_SCRIPT
from sweepgate.execution.python_files import (
    imported_in,
    module_files,
    python_code,
    run_as_modules,
    with_imports,
)
from sweepgate.execution.recipes import ASSETS
from sweepgate.execution.shell.files import SCRIPT_SUFFIXES, Files, absolute
from sweepgate.execution.shell.state import OUTSIDE, Variable, Variables
from sweepgate.execution.shell.trace import Trace, TracedCall
from sweepgate.execution.shell.values import ANY_HOLE, HOLE, ROOT, Value, any_of, is_known, one

_YAML = (".yaml", ".yml")
_CODE = (*SCRIPT_SUFFIXES, *_YAML, ".py")
_DATA = (".json", ".jinja", ".jinja2", ".j2", ".txt", ".toml", ".env", ".cfg", ".conf", ".ini")
MAY_NAME_FILES = (*_CODE, *_DATA, "Makefile", ".c", ".cpp", ".cu", ".h")
_LOADED_UNASKED = ("sitecustomize.py", "usercustomize.py")  # by Python, from a folder on its path
_NAME = re.compile(r"[\w./+-]+")
_ODD_NAME = re.compile(r"(?<![\w./+-])[\w.+-]*/[\w./+-]*=[\w./+=,-]*\w")  # as in `moe/E=256,N=128.json`
_BELOW_SOME_FOLDER = re.compile(r"""(?:\$\w+|[})"]|(?<![\w.])\.)/([\w./+-]+)""")
_COMMENT = re.compile(r"(?:^|[ \t])#(?!include).*", re.MULTILINE)
_JOINT = re.compile(r"""["']\s*[/,]\s*f?["']""")  # as in `ROOT / "runners" / "hooks"`
_COMPUTED = re.compile(r"\$\([^()]*\)|\$?\{[^{}\s]*\}|\$\w+|%s")
_GLOB = re.compile(r"[\w./+*-]+")
_SAYS_ENOUGH = re.compile(r"\.\w+$|\w/\w[^/]*$")  # an ending, or a folder and the start of a name
_OPENS_NOTHING = frozenset({"echo", "printf", "rm", "rmdir", "mkdir", "touch", "chmod", "chown", "cd"})
_BUILD_TOOLS = frozenset({"make", "ninja", "cargo", "npm"})  # they work on the folder that they are in
_SEARCHERS = _BUILD_TOOLS | {"ls", "find", "pip", "pip3", "uv", "python", "python3"}
_IGNORES_VARIABLES = _OPENS_NOTHING | {
    "cat",
    "grep",
    "sed",
    "awk",
    "cp",
    "mv",
    "tail",
    "sleep",
    "kill",
    "date",
}
_BUILD_FILES = ("Makefile", "pyproject.toml", "setup.py", "setup.cfg")


class MentionScope(NamedTuple):
    counts: Callable[[str], bool]  # whether a mere name can bring the file in
    is_read: Callable[[str], bool]  # whether the names in the file matter
    other_kinds: frozenset[str]  # templates and tools serve several kinds of job: only a command brings these


class Mentions:
    """What is named by the commands of a trace, by a recipe's `values` and by `readers`, at any depth.

    `used` are the files that count already.
    """

    def __init__(
        self,
        revision: Revision,
        scope: MentionScope,
        trace: Trace,
        used: Set[str],
        readers: Iterable[str],
        values: str = "",
    ) -> None:
        self.files: set[str] = set()
        self.whole: set[str] = set()  # scripts that may run in any way, and YAML that is read as text
        self._revision, self._names = revision, revision.once(_Names)
        self._trace, self._used, self._counts = trace, used, scope.counts
        self._pending = list(filter(scope.is_read, readers))
        self._add({*trace.folders, *trace.redirected, *self._in_commands()})
        self._add(self._names.in_code(values.replace("\\n", "\n"), ASSETS))
        self._counts = lambda path: path not in scope.other_kinds and scope.counts(path)
        for text in self._written_scripts():
            self._add(self._names.in_code(_COMMENT.sub("", text), ""), unseen=SCRIPT_SUFFIXES)
        read: set[str] = set()
        while self._pending:
            if (path := self._pending.pop()) not in read:
                read.add(path)
                self._add(self._names.in_file(path), unseen=self._used_unseen_by(path))

    def _used_unseen_by(self, path: str) -> tuple[str, ...]:
        """The scripts that a YAML file names are evaluated, unless it is a workflow or an action."""
        if path.endswith(".py") and b"yaml" not in (self._revision.read(path) or b"").replace(b".yaml", b""):
            return (*SCRIPT_SUFFIXES, *_YAML)
        return () if path.endswith(_YAML) and not path.startswith(".github/") else SCRIPT_SUFFIXES

    def _add(self, named: Iterable[str], unseen: tuple[str, ...] = ()) -> None:
        for name in named:
            is_folder = name in self._names.folders
            paths = set(filter(self._counts, self._in_folder(name) if is_folder else [name]))
            whole = {path for path in paths if path.endswith(unseen)} - self.whole
            new = {path for path in paths if path not in self._used} - self.files
            new = set(filter(self._counts, with_imports(self._revision, new)))
            self.files |= new
            self.whole |= whole
            self._pending += new | whole

    def _in_folder(self, folder: str) -> list[str]:
        """One that holds the code of jobs is mostly named as the place of that, so only its data counts."""
        paths = self._names.below(folder)
        if folder.startswith(f"{ASSETS}/") or (
            self._used.isdisjoint(paths) and not holds_jobs(self._revision, folder)
        ):
            return paths
        if folder not in self._trace.folders:  # each recipe names what it takes from its assets
            paths = [path for path in paths if not path.startswith(f"{ASSETS}/")]
        others = {posixpath.dirname(path) for path in paths if path.endswith(_CODE)} - {folder}
        data = (path for path in paths if not path.endswith(_CODE) and posixpath.dirname(path) not in others)
        unasked = filter(self._revision.exists, (f"{folder}/{name}" for name in _LOADED_UNASKED))
        return [*unasked, *(data if "/" in folder else ())]

    def _in_commands(self) -> Iterator[str]:
        places: set[tuple[str, Value]] = set()
        environments: dict[int, Variables] = {}  # calls share one until a variable is set
        module_paths: set[str] = set()
        for call in self._trace.calls:
            if call.entered or ((name := call.name) in _OPENS_NOTHING and not call.outputs):
                continue
            folders = call.variables.get("PWD", OUTSIDE).values
            places.update((text, folders) for word in call.words[1:] for text in word.values)
            if name not in _IGNORES_VARIABLES:
                environments[id(call.variables)] = call.variables
            if "PYTHONPATH" in call.variables:
                module_paths.update(call.variables["PYTHONPATH"].values)
            if name in _SEARCHERS:
                yield from (path for cwd in folders for path in self._implied(call, cwd))
        variables = set[Variable]().union(*map(dict.values, environments.values()))
        exported = {text for each in variables if each.exported for text in each.values if "/" in text}
        for text, folders in places | {(text, one(ROOT)) for text in exported}:
            for cwd in folders:
                yield from self._names.in_word(text, cwd)
        for root in {root for text in module_paths for root in self._names.in_word(text, ROOT)}:
            for name in _NAME.findall(" ".join({text for text, _ in places})):
                yield from module_files(self._revision, root, name)

    def _implied(self, call: TracedCall, cwd: str) -> Iterator[str]:
        """What a build or a search opens without being told the file."""
        texts = call.texts
        if call.name in _BUILD_TOOLS or ("install" in texts and "." in texts):
            yield from self._names.in_word(".", cwd)
            yield from filter(self._revision.exists, _BUILD_FILES if cwd == ROOT else ())
        if call.name == "ls":
            files = self._revision.once(Files)
            yield from (path for text in any_of(call.words[1:]) for path in files.find(text, cwd))
        if call.name == "find" and len(texts) > 1:
            for text in call.words[1].values:
                for folder in [""] if absolute(text, cwd) == ROOT else self._names.in_word(text, cwd):
                    yield from self._found(folder, list(pairwise(texts)))

    def _found(self, folder: str, options: list[tuple[str, str]]) -> Iterator[str]:
        """A search of the whole workspace is taken to be for something that lies with the job's code."""
        tops = {posixpath.dirname(path).partition("/")[0] for path in self._used} | {""}
        for glob in (glob for option, glob in options if option == "-name" and is_known(glob)):
            for path in fnmatch.filter(self._names.below(folder), f"*{glob}"):
                place, name = posixpath.split(path)
                is_near = place == folder or ("-maxdepth", "1") not in options
                if (
                    is_near
                    and (folder or place.partition("/")[0] in tops)
                    and name[0] != "."
                    and fnmatch.fnmatchcase(name, glob)
                ):
                    yield path

    def _written_scripts(self) -> set[str]:
        writers = (call for call in self._trace.calls if call.stdin and call.name in ("cat", "tee"))
        return {
            text
            for call in writers
            for text in call.stdin or one("")
            if text.startswith("#!")
            or any(name.endswith(SCRIPT_SUFFIXES) for names in (*call.outputs, call.texts) for name in names)
        }


@lru_cache(maxsize=1024)
def holds_jobs(revision: Revision, folder: str) -> bool:
    """Whether benchmark scripts, launchers or the files that recipes take lie in the folder or below it."""
    is_above = f"{ASSETS}/".startswith(f"{folder}/")
    return is_above or any(map(is_job_script, revision.once(_Names).below(folder)))


def is_job_script(path: str) -> bool:
    """Whether it is named as a launcher or a benchmark script is, of which a row chooses one."""
    name = posixpath.basename(path)
    return name.startswith("launch_") or BENCHMARK_SCRIPT.fullmatch(name) is not None


def names_in(revision: Revision, path: str) -> set[str]:
    """The files and folders that the text of a file names."""
    return revision.once(_Names).in_file(path)


class _Names:
    """The files and folders of a revision that a name may stand for. All its jobs share the answers."""

    def __init__(self, revision: Revision) -> None:
        self._revision, self._files = revision, revision.once(Files)
        self.folders = self._files.folders
        self._at_root = [path for path in revision.entries if "/" not in path and path[0] != "."]
        self._words: dict[tuple[str, str], list[str]] = {}
        self._texts: dict[str, set[str]] = {}
        self._below: dict[str, list[str]] = {"": list(revision.entries)}

    def below(self, folder: str) -> list[str]:
        if folder not in self._below:
            self._below[folder] = self._revision.under(folder)
        return self._below[folder]

    def in_word(self, text: str, cwd: str) -> list[str]:
        """The word itself, the value of an option, `@file`, or an item of a list of paths."""
        if (text, cwd) not in self._words:
            pieces = {text, text.partition("=")[2], text.removeprefix("@"), *text.split(":")}
            pieces.add(text[2:] if text.startswith("-") else "")
            pieces.add(f"./{text}" if text.startswith(HOLE) and "/" not in text else "")  # a glob
            names = (absolute(piece, cwd) for piece in pieces if piece and "\n" not in piece)
            self._words[text, cwd] = [path for name in names for path in self._at(name)]
        return self._words[text, cwd]

    def in_file(self, path: str) -> set[str]:
        if path not in self._texts:
            folder, name = posixpath.split(path)
            text = (
                self._revision.search_text(path) if name.endswith(MAY_NAME_FILES) or "." not in name else ""
            )
            code = _COMMENT.sub("", text)
            if name.endswith(".py"):
                found = self.in_text(python_code(text.encode()), folder) | self._built_in(code, folder)
            elif self._files.is_script(path):
                found = self.in_code(code, folder)
            else:
                found = self.in_text(code, folder) if "." in name or text.startswith("#!") else set()
            self._texts[path] = found - {path}
        return self._texts[path]

    def _built_in(self, python: str, folder: str) -> set[str]:
        """The paths that Python code puts together from pieces, or from its own place."""
        joined = _JOINT.sub("/", python)
        built = " ".join(set(_NAME.findall(joined)) - set(_NAME.findall(python)))
        own = [folder] if folder and "__file__" in python else []
        return {*own, *self.in_text(built, folder), *self._globbed(joined, folder)}

    def in_code(self, code: str, folder: str) -> set[str]:
        """Of shell code that is not evaluated. A computed folder may be the script's own or the root."""
        revision, tails = self._revision, set(_BELOW_SOME_FOLDER.findall(code))
        places = (absolute(tail, f"{ROOT}/{start}") for tail in tails for start in ("", folder))
        found = {path for place in places if place.startswith(ROOT) for path in self._at(place)}
        found.update(run_as_modules(revision, code), imported_in(revision, folder, code))
        return found.union(self.in_text(code, folder), self._globbed(code, folder))

    def _globbed(self, code: str, folder: str) -> Iterator[str]:
        """What fits a name that has a wildcard or a computed part."""
        for glob in set(_GLOB.findall(_COMPUTED.sub("*", code))):
            if "*" not in glob or not _SAYS_ENOUGH.search(glob):
                continue
            steps = posixpath.normpath(glob.removeprefix("*/")).strip("/").split("/")
            places = [(folder, steps), *((top, steps[end:]) for end, top in enumerate(steps, 1))]
            for top, rest in [*places, (ASSETS, steps[1:])] if steps[0] == "configs" else places:
                pattern = posixpath.normpath("/".join([top, *rest]))
                fitting = fnmatch.filter(self.below(top), pattern) if top in self.folders else ()
                yield from (p for p in fitting if p.count("/") == pattern.count("/") and not is_job_script(p))

    def in_text(self, text: str, folder: str) -> set[str]:
        found: set[str] = set()
        is_asset = f"{folder}/".startswith(f"{ASSETS}/")
        for name in {*_NAME.findall(text), *(_ODD_NAME.findall(text) if "=" in text else ())}:
            if name == "/configs" or name.startswith(("/configs/", "configs/")):
                found.update(self._at(absolute(name.partition("configs")[2].lstrip("/"), f"{ROOT}/{ASSETS}")))
            elif is_asset:  # recipes and their scripts name these by a bare word too
                found.update(self._at(absolute(name.lstrip("/"), f"{ROOT}/{folder}")))
                found.update(module_files(self._revision, folder, name))
            if "." in name and name.partition(".")[0] in self.folders:
                found.update(module_files(self._revision, "", name))
            last = name.rpartition("/")[2]
            if "/" in name.strip("./"):
                places = (absolute(name, f"{ROOT}/{start}") for start in ("", folder))
                found.update(path for place in places for path in self._at(place))
            if "." in last and not name.startswith("/"):
                alike = [path for path in self._files.called(last) if f"/{path}".endswith(name.lstrip("."))]
                near = [path for path in alike if path.startswith(f"{folder}/") or "/" not in path]
                found.update(near or alike[: len(alike) == 1])
        return found

    def _at(self, full: str) -> list[str]:
        """Containers mount the repository where they like, but seldom deeper than at `/workspace`."""
        if (inside := full.removeprefix(f"{ROOT}/")) != full:
            if is_known(inside) or "/" in inside:
                return self._entries(inside.split("/"))
            glob = ANY_HOLE.sub("*", inside)
            return fnmatch.filter(self._at_root, glob) if glob.rpartition(".")[2].isalnum() else []
        top, *steps = full.split("/")
        starts = [1] if not top and len(steps) == 2 else range(len(steps) - 1)
        return next(filter(None, (self._entries(steps[start:]) for start in starts)), [])

    def _entries(self, steps: list[str], hops: int = 8) -> list[str]:
        """A path in a submodule stands for the submodule, and one through a link for both ends."""
        path = ""
        for index, step in enumerate(steps, 1):
            path = posixpath.join(path, step)
            if path in self.folders:
                continue
            entry = self._revision.entries.get(path)
            if entry and entry.mode == SYMLINK and hops:
                target = self._revision.link_target(path).split("/")
                return [path, *self._entries([*target, *steps[index:]], hops - 1)]
            return [path] if entry and (index == len(steps) or entry.mode == SUBMODULE) else []
        return [path] if path else []
