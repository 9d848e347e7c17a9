from triadsite.cli import main

main()
