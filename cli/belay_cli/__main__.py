from belay_cli.main import main

main()
