"""What the bot says besides verdicts: the reminder, the nit on languages, and the link to a run's report."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import quote

from sweepgate.core.github.client import GitHub
from sweepgate.core.github.links import run_url
from sweepgate.core.github.records import Pull
from sweepgate.core.markdown import read_lines
from sweepgate.core.output import Outcome, Verbatim
from sweepgate.core.repository_name import server_url
from sweepgate.core.settings.sections import SignoffSettings

_REMINDER_MARKER = "<!-- recipe-reminder -->"
_LANGUAGES_MARKER = "<!-- bilingual-nit -->"
_REMINDER = """\
This PR changes what gets benchmarked, so it needs three things.

1. **A sweep.** Nothing runs until the PR has a sweep label. Use `{preferred}`; pick `{thorough}` if jobs \
should carry on after one fails.
2. **A sign-off.** Before you ask a maintainer for review, have a CODEOWNER of the changed files post the \
[current checklist]({checklist}). The bot finds it by the exact phrase `{phrase}`.
3. **Your attention after the merge.** The jobs that the merge starts are yours to see through. If one is \
flaky, run it again.

---

此 PR 改动了基准测试的内容，因此需要完成三件事。

1. **运行 sweep。** 加上 sweep 标签后任务才会启动。请优先使用 `{preferred}`；\
若希望某个任务失败后其余任务继续运行，请改用 `{thorough}`。
2. **取得签核。** 请先让所改文件的 CODEOWNER 发布[最新的检查清单]({checklist})，再请维护者审阅。\
机器人依靠英文原句 `{phrase}` 识别签核，请勿改动或翻译。
3. **合并后继续跟进。** 合并触发的任务由 PR 作者负责到底。如遇偶发失败，请重新运行。"""
_HAN = re.compile(r"[\u3400-\u4dbf\u4e00-\u9fff]")
_LATIN_WORD = re.compile(r"[A-Za-z]{2}")
_CHINESE_SECTION = "中文说明"


class Message(NamedTuple):
    marker: str
    body: str


def reminder(github: GitHub, pull: Pull, policy: SignoffSettings) -> Message | str:
    """The message, or why there is none."""
    if pull.state != "open":
        return f"PR {pull.number} is closed."
    if github.marked_comment(pull.number, _REMINDER_MARKER):
        return f"PR {pull.number} already has the reminder."
    files = github.pull_files(pull)
    paths = (path for file in files for path in (file.filename, file.previous_filename) if path)
    # GitHub's paths start at the repository's root, and the tree may be in any folder.
    folders = [
        folder
        for path in paths
        for folder in ("", path[: path.find("/") + 1])
        if any(fnmatchcase(path.removeprefix(folder), pattern) for pattern in policy.reminder_paths)
    ]
    if files.complete and not folders:
        return f"PR {pull.number} changes no config, benchmark or changelog."
    checklist = (
        f"{server_url()}/{github.repository}/blob/HEAD/{quote(''.join(folders[:1]) + policy.checklist)}"
    )
    labels = {"preferred": policy.preferred_label, "thorough": policy.thorough_label}
    return Message(_REMINDER_MARKER, _REMINDER.format(checklist=checklist, phrase=policy.phrase, **labels))


def language_nit(github: GitHub, pull: Pull) -> Message | str:
    if gaps := language_gaps(pull.title, pull.text):
        heading = "A nit that blocks nothing: please use both languages. / 小建议：请同时使用中英文。"
        return Message(_LANGUAGES_MARKER, "\n".join([heading, "", *(f"- {gap}" for gap in gaps)]))
    if github.marked_comment(pull.number, _LANGUAGES_MARKER):
        return Message(_LANGUAGES_MARKER, "Both languages are there now. / 现已包含中英文。")
    return f"The title and description of PR {pull.number} are in both languages."


def language_gaps(title: str, body: str) -> list[str]:
    gaps = []
    halves = ((title[: slash.start()], title[slash.end() :]) for slash in re.finditer(" / ", title))
    if not any(_LATIN_WORD.search(english) and _HAN.search(chinese) for english, chinese in halves):
        gaps.append("Write the title as `English / 中文`. / 标题请写成 `English / 中文`。")
    shown = "\n".join(line.text for line in read_lines(body))
    if not _HAN.search(shown.partition(_CHINESE_SECTION)[2]):
        gaps.append(f"Fill in a `{_CHINESE_SECTION}` section. / 请在描述中填写 `{_CHINESE_SECTION}` 一节。")
    return gaps


def link_to_report(repository: str, run_id: int, templates: tuple[str, ...]) -> Message:
    page = run_url(repository, run_id)
    urls = (template.replace("{run_url}", page).replace("{run}", str(run_id)) for template in templates)
    links = "\n".join(f"- <{quote(url, safe=':/?#&=%+,;@')}>" for url in urls)
    heading = f"Results of [run {run_id}]({page}), unofficial until merged / 本次运行的结果（合并前非正式）:"
    return Message(f"<!-- run-report run={run_id} -->", f"{heading}\n\n{links}")


def deliver(github: GitHub, number: int, message: Message | str, *, publish: bool) -> Outcome:
    if isinstance(message, str):
        return Outcome(blocks=[message], fields={"comment": None, "published": False})
    if publish:
        github.keep_comment(number, *message)
    closing = f"PR {number} has this comment." if publish else "Add `--publish` to post it."
    return Outcome(
        blocks=[Verbatim(message.body), closing], fields={"comment": message.body, "published": publish}
    )
