#!/usr/bin/env bash
# Runs the benchmark script on this machine, with no container.
set -euo pipefail
source runners/launcher_lib.sh

find_script
use_host_folders
bash "$SCRIPT"
