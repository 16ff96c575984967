from fundus_demo.cli import main

main()
