"""Print results as Markdown."""


def table(heading, rows):
    print(f"\n| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
    for row in rows:
        cells = (cell if isinstance(cell, str) else f"{cell:.2f}" for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
