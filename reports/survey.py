"""A weighted attitude segmentation: from a simulated travel survey to a client's report."""

from pathlib import Path

import mirkinstat as ms


def main(output_directory: Path) -> None:
    survey = ms.read_table(ms.datasets.path("survey"))
    result = ms.cluster(survey, weights="weight", supplementary=["age", "area"])
    result = result.rename_clusters(["Drivers", "Savers", "Greens", "Cautious"])
    short_form = result.build_short_form(survey)
    print(result, short_form, sep="\n\n")
    for suffix in (".html", ".docx", ".tex"):
        result.write(output_directory / f"survey{suffix}", title="Attitudes to travel")
        short_form.write(output_directory / f"survey_short_form{suffix}")
    result.save(output_directory / "survey.json")
    short_form.export_scorer(output_directory / "survey_scorer.xlsx")
    ms.write_table(survey.assign(segment=result.labels), output_directory / "survey.sav")
