"""Telling others about an ingest. Addresses come from the environment, which no pull request can edit."""

import html
import json
import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

import requests

from sweepgate.core.findings import Finding, error, warning
from sweepgate.core.github import clock
from sweepgate.core.github.links import run_url
from sweepgate.core.output.safety import redact
from sweepgate.core.wording import listing

SITE_URL, SITE_SECRET = "SWEEPGATE_SITE_URL", "SWEEPGATE_SITE_SECRET"
SLACK_WEBHOOK = "SLACK_WEBHOOK_URL"
UNMAPPED_OUTPUT = "UNMAPPED_ENTITIES_OUTPUT"

_TIMEOUT = (10, 30)  # seconds to connect, and between bytes
_RETRY_PAUSES = (0.5, 1, 2)


def invalidate_cache() -> list[Finding]:
    site, secret = os.environ.get(SITE_URL, "").strip(), os.environ.get(SITE_SECRET, "").strip()
    if not site:
        return []
    url = f"{site.rstrip('/')}/api/v1/invalidate"
    cause = _post(url, {}, {"Authorization": f"Bearer {secret}"}) if secret else f"{SITE_SECRET} is not set"
    if not cause:
        return []
    message = f"The results are stored, but the site's cache was not invalidated: {cause}."
    return [
        error("cache-invalidation", message, fix=f"Check {SITE_URL} and {SITE_SECRET}, and ingest again.")
    ]


def write_unmapped(unmapped: Mapping[str, list[str]]) -> list[Finding]:
    if (path := os.environ.get(UNMAPPED_OUTPUT)) and any(unmapped.values()):
        try:
            Path(path).write_text(json.dumps(unmapped, indent=2), "ascii")
        except OSError as fault:
            return [warning("unmapped-name", f"{path} cannot be written: {fault.strerror}.")]
    return []


def tell_slack(run: object, unmapped: Mapping[str, list[str]], errors: list[Finding]) -> list[Finding]:
    """One message for unmapped names and one for a failure; none if all went well."""
    names = "; ".join(f"{kind}: {listing(values)}" for kind, values in unmapped.items() if values)
    findings = _send_to_slack(f"Run {run} has names that the settings lack. {names}") if names else []
    if errors:
        findings += _send_to_slack(f"The ingest of run {run} failed. {errors[0].message}")
    return findings


def _send_to_slack(message: str) -> list[Finding]:
    if not (webhook := os.environ.get(SLACK_WEBHOOK, "").strip()):
        return []
    text = html.escape(redact(message), quote=False)  # Slack reads `<...>` as a link or a mention
    if (repository := os.environ.get("GITHUB_REPOSITORY")) and (run := os.environ.get("GITHUB_RUN_ID")):
        text += f"\n<{run_url(repository, run)}|Open the ingest>"
    cause = _post(webhook, {"text": text}, {})
    return [warning("slack", f"Slack was not told: {cause}.", fix=f"Check {SLACK_WEBHOOK}.")] if cause else []


def _post(url: str, body: dict[str, str], headers: dict[str, str]) -> str | None:
    """None once it is accepted, else why not. The reason never quotes the URL, whose path may be a secret."""
    for pause in (0, *_RETRY_PAUSES):
        clock.sleep(pause)
        try:
            reply = requests.post(url, json=body, headers=headers, timeout=_TIMEOUT, allow_redirects=False)
        except ValueError:
            return "the address or the secret is malformed"
        except requests.RequestException:
            cause = f"{urlsplit(url).hostname} did not answer"
            continue
        if reply.status_code < 300:
            return None
        cause = f"{urlsplit(url).hostname} answered {reply.status_code}"
        if reply.status_code < 500 and reply.status_code != 429:
            break
    return cause
