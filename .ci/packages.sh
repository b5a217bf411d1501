#!/usr/bin/env bash
# Installs the Debian packages that `nox -s services` needs. Run it as root.
set -euo pipefail

packages=(chromium curl fonts-dejavu-core munge postgresql procps slurm-wlm)
if [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -cx installed) != "${#packages[@]}" ]]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}" >/dev/null
fi
