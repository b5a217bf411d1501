"""The `sweepgate` command."""

from sweepgate.startup import keep_bytecode, spare_the_collector


def main() -> None:
    keep_bytecode()
    spare_the_collector()
    from sweepgate import cli

    cli.main()


if __name__ == "__main__":
    main()
