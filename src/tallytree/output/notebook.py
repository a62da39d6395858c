"""The table that a notebook shows."""

from html import escape

from tallytree.output.preview import BREAK, Preview


def html_table(shown: Preview, advice: str) -> str:
    def row(tag: str, cells: list[str]) -> str:
        sides = ["left"] * shown.text_columns + ["right"] * (len(cells) - shown.text_columns)
        return "<tr>{}</tr>".format(
            "".join(
                f'<{tag} style="text-align: {side}">{escape(cell.replace(BREAK, " "))}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )
        )

    body = "".join(row("td", cells) for cells in shown.rows)
    note = f"<p>{shown.left_out:,} more left out. {escape(advice)}</p>" if shown.left_out else ""
    # The classes keep a notebook from typesetting what lies between two dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(shown.title)}</p>'
        f"<table><thead>{row('th', shown.names)}</thead><tbody>{body}</tbody></table>{note}</div>"
    )
