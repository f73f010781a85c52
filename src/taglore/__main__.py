from taglore.cli import main

main()
