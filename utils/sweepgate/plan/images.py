"""Container image references, in Docker's spelling or enroot's."""

from typing import NamedTuple

DOCKER_HUB = "docker.io"
_FILE_ENDINGS = (".sqsh", ".squashfs", ".sif", ".tar")


class Image(NamedTuple):
    registry: str
    name: str  # with its organisation, tag and digest

    @classmethod
    def parse(cls, written: str) -> "Image":
        reference = written.strip().removeprefix("docker://").replace("#", "/")
        first, slash, rest = reference.partition("/")
        if not (slash and ("." in first or ":" in first or first == "localhost")):
            return cls(DOCKER_HUB, reference)
        return cls(DOCKER_HUB if first.endswith(f".{DOCKER_HUB}") else first, rest)

    @property
    def organisation(self) -> str | None:
        return self.name.partition("/")[0] if "/" in self.name else None

    def same_as(self, other: "Image") -> bool:
        """A digest that only one side gives does not tell them apart."""
        (name, _, digest), (other_name, _, other_digest) = self.name.partition("@"), other.name.partition("@")
        digests_agree = digest == other_digest or not (digest and other_digest)
        return (self.registry, name) == (other.registry, other_name) and digests_agree


def is_file(written: str) -> bool:
    reference = written.strip()
    return reference.startswith(("/", "./", "../", "~", "file:")) or reference.endswith(_FILE_ENDINGS)
