from exactvec.cli import main

main()
