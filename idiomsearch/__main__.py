from idiomsearch.cli import main

main()
