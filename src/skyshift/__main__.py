from skyshift.cli import main

main()
