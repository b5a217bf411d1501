from sweepgate.cli import main

main()
