from firedamp.cli import main

main()
