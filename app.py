import sys

from fundus_demo.cli import main

if __name__ == "__main__":
    main(["serve", *sys.argv[1:]])
