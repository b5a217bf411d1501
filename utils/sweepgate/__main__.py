"""The `sweepgate` command."""

from sweepgate.core.startup import keep_bytecode, tune_gc


def main() -> None:
    keep_bytecode()
    tune_gc()
    from sweepgate.cli import program

    program.main()


if __name__ == "__main__":
    main()
