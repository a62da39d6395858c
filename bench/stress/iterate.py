"""Mine a Python generator, and iterate over every result. Prints the size before the call.

python iterate.py NAME SEED SUPPORT MEMORY SCRATCH OUT
"""

import sys

import tallytree
from tallytree.resources.system import resident_bytes
from tallytree.synthetic.quest import baskets

if __name__ == "__main__":
    name, seed, threshold, memory, scratch, output = sys.argv[1:]
    mine, rows = tallytree.mine, baskets(name, int(seed))
    print(resident_bytes())
    with (
        mine(rows, min_support=threshold, memory=memory, scratch=scratch) as found,
        open(output, "w") as file,
    ):
        for items, count in found:
            print(*items, f"({count})", file=file)
