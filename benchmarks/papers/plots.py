"""The look of the manual's figures, and where they go."""

from pathlib import Path

import matplotlib

matplotlib.use("Agg")

from matplotlib import pyplot

FOLDER = Path(__file__).parents[2] / "docs" / "figures"
# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, SKY, ORANGE, RED, GREEN = "#0072B2", "#56B4E9", "#E69F00", "#D55E00", "#009E73"


def panels(n_rows, n_columns, *, size=(3.4, 2.8), **options):
    pyplot.rcParams |= {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
    inches = (size[0] * n_columns, size[1] * n_rows)
    return pyplot.subplots(n_rows, n_columns, figsize=inches, layout="constrained", **options)


def save(figure, name):
    FOLDER.mkdir(exist_ok=True)
    figure.savefig(FOLDER / f"{name}.png", dpi=110)
    print(f"\nDrew docs/figures/{name}.png.")
