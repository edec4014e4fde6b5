"""Palmer penguins: which groups do the birds form, and are they the species?"""

from pathlib import Path

import mirkinstat as ms


def main(output_directory: Path) -> None:
    penguins = ms.datasets.load("penguins")
    result = ms.cluster(penguins, supplementary=["species"])
    agreement = ms.compare(result, penguins["species"])
    print(result, agreement.confusion, sep="\n\n")
    result.to_html(output_directory / "penguins.html", title="Palmer penguins")
    result.to_latex(
        output_directory / "penguins_profile.tex", table="profile", title="Penguins by cluster"
    )
    agreement.to_html(output_directory / "penguins_species.html", title="Clusters against species")
