"""The `sweepgate` command."""

from sweepgate.core.startup import keep_bytecode, spare_the_collector


def main() -> None:
    keep_bytecode()
    spare_the_collector()
    from sweepgate.cli import program

    program.main()


if __name__ == "__main__":
    main()
