# shellcheck shell=bash
# `sweep` shows the lines that start with an arrow, and keeps all else in the job's log.

step() { echo "==> $*" >&2; }

fail() {
    step "error: $*"
    exit 1
}

# require PROGRAM HOW_TO_INSTALL
require() { command -v "$1" >/dev/null || fail "$1 is not installed. $2"; }
