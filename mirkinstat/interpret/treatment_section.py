"""The report section on the scaling and the role of each input column."""

import pandas as pd

from mirkinstat.data.features.options import Scale
from mirkinstat.interpret.table_layout import blank_missing_values
from mirkinstat.report.document import Paragraph, Section, Style, Table
from mirkinstat.report.numbers import format_plural
from mirkinstat.report.outline import TREATMENT_TITLE

MAX_LISTED_COLUMNS = 200
SCALE_DESCRIPTIONS = {
    "balanced": "Quantitative features were divided by their range without outliers, "
    "and nominal ones weighted so that they do not dominate.",
    "range": "Quantitative features were divided by their range, and the dummies of a nominal one "
    "by the root of its number of levels.",
    "std": "Quantitative features and dummies were divided by their standard deviations, and the "
    "dummies of a nominal feature also by the root of its number of levels.",
    "poisson": "Quantitative features were divided by their standard deviations and dummies by the "
    "root of their proportions, so that contributions are Nη² and χ².",
    "none": "Features were centred and kept their own units.",
}
MIXTURE_SCALE_NOTE = (
    " That scale measures the scatter and the contributions. The mixture that assigns the rows "
    "estimates its own variances."
)


def build_treatment_section(
    scale: Scale, treatment: pd.DataFrame, style: Style, *, is_mixture: bool = False
) -> Section:
    """Return the section that describes `scale` and lists the rows of `treatment`."""
    frame = treatment.iloc[: style.get_limit(MAX_LISTED_COLUMNS)]
    omitted_count = len(treatment) - len(frame)
    note = f"Not shown: {format_plural(omitted_count, 'more column')}." if omitted_count else ""
    table = Table(
        "treatment", "The part that each column played", blank_missing_values(frame), note=note
    )
    description = SCALE_DESCRIPTIONS[scale] + MIXTURE_SCALE_NOTE * is_mixture
    scaling = Paragraph(f"The scale is “{scale}”. {description}")
    return Section("treatment", TREATMENT_TITLE, (scaling, table))
