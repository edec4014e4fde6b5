"""A clinical paper: phenotypes of simulated patients, their replication and their survival."""

from pathlib import Path

import mirkinstat as ms

LABELS = {"age": "Age, years", "systolic_bp": "Systolic BP, mmHg", "crp": "CRP, mg/L"}
LABELS |= {"creatinine": "Creatinine, µmol/L", "lactate": "Lactate, mmol/L"}
LABELS |= {"albumin": "Albumin, g/L", "diabetes": "Diabetes", "sex": "Sex"}


def main(output_directory: Path) -> None:
    patients = ms.read_table(ms.datasets.path("patients"))
    derivation, validation = (rows for _, rows in patients.groupby("hospital"))
    result = ms.cluster(derivation[list(LABELS)], supplementary="sex", variable_labels=LABELS)
    result = result.rename_clusters(["Mild", "Renal", "Shock"])
    replication = result.validate_cohort(validation)
    survival = result.compare_outcome(derivation, "days", event="died")
    print(result, replication, survival, result.describe_methods(), sep="\n\n")
    for suffix in (".html", ".docx", ".tex"):
        result.write(output_directory / f"patients{suffix}", title="Phenotypes at admission")
        replication.write(output_directory / f"patients_replication{suffix}")
        survival.write(output_directory / f"patients_survival{suffix}")
    result.save(output_directory / "patients.json")
