from tallytree.cli import main

main()
