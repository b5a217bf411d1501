import pytest

from sweepgate.core.settings import Settings
from sweepgate.core.settings.sections import CarrySettings
from sweepgate.execution.repeatable import why_moving

LIMITS = Settings()[CarrySettings]


@pytest.mark.parametrize(
    "image",
    [
        "acme/server",
        "localhost:5000/acme/server",
        "registry.example#acme/server",
        "acme/server:latest",
        "acme/server:LATEST-cu130",
        "acme/server:main",
        "acme/server:tiny-k3",
        "acme/server:nightly",
        "acme/server:nightly-cu13.0.1-ubuntu2404",
        "acme/server:rocm720-dev",
        "acme/server:v1.2.3-dev",
        "/images/server-v1.2.3.sqsh",
    ],
)
def test_an_image_that_can_change_under_its_name(image):
    assert why_moving(image, LIMITS)


@pytest.mark.parametrize(
    "image",
    [
        "acme/server:v0.5.16-cu130",
        "acme/main:9222",
        "acme/server:domain-v2",
        "acme/server:latest@sha256:" + "0" * 64,
        "registry.example#acme/server:1.3.0-dev.1-cuda13",
        "acme/server:nightly-arm64-cu13.0.1-75c2eef",
        "acme/server:nightly_202607231538",
        "acme/server:nightly-2026-07-23",
        "acme/server:dev-nightly-0820",
    ],
)
def test_an_image_that_its_name_pins(image):
    assert why_moving(image, LIMITS) is None
