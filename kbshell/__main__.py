from kbshell.shell.cli import main

main()
