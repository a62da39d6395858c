"""tallytree generate"""

from contextlib import closing

import click

from tallytree.output.atomic import whole_file
from tallytree.resources.progress import Progress
from tallytree.synthetic.quest import block_rows, text_blocks
from tallytree.synthetic.shape import Shape


@click.command("generate")
@click.argument("name")
@click.option("--seed", type=int, default=0, metavar="N", help="Picks the data; 0 unless given.")
@click.option("-o", "--output", default="-", metavar="OUT", help="May end in .gz or .zst.")
@click.option("--quiet", is_flag=True, help="No progress bar or closing line.")
def command(name: str, seed: int, output: str, quiet: bool) -> None:
    """Write synthetic baskets or sequences, such as T10.I5.N500.D1M.

    Each line is a row of item numbers, made as in Agrawal and Srikant's paper on the Quest
    generator. The same name and seed give the same file on every machine, and a file starts with
    every shorter one. Without -o the rows go to standard output.

    \b
    NAME is made of:
      T  mean row length
      I  mean length of the patterns that rows are filled from
      N  items (1000 unless given)
      L  patterns (2000 unless given)
      D  rows; k, M and G are powers of 1000
    For customer sequences, in SPMF's format, with N 10k and L 5000 unless given:
      C  mean number of steps, each a row as above
      S  mean number of steps in a pattern

    \b
    Examples:
      tallytree generate T10.I5.N500.D1M -o baskets.dat
      tallytree generate T10I4D100K --seed 7 -o baskets.dat.gz
      tallytree generate C10.T2.5.S4.I1.25.D1M -o customers.txt
      tallytree generate T22.I11.N500.D50k | tallytree mine - --min-support 1%
    """
    shape = Shape.parse(name)
    progress = Progress(visible=not quiet and output != "-")
    with (
        closing(text_blocks(shape, seed)) as blocks,
        whole_file(output) as file,
        progress.stage("write", shape.rows) as advance,
    ):
        for block in blocks:
            file.write(block)
            advance(block_rows(shape))
    progress.say(f"Wrote {shape} with seed {seed} to {output}.")
