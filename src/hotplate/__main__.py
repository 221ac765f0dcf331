from hotplate.cli import main

main()
