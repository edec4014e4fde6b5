"""A customer segmentation: segments of simulated shoppers, their churn, and a scorer in SQL."""

from pathlib import Path

import mirkinstat as ms


def main(output_directory: Path) -> None:
    customers = ms.read_table(ms.datasets.path("customers"))
    result = ms.cluster(customers, supplementary=["region", "churned"], min_cluster_size=0.05)
    result = result.rename_clusters(["Regulars", "Bargain hunters", "Lapsed", "Premium"])
    churn = result.compare_outcome(customers, "churned")
    print(result, churn, sep="\n\n")
    for suffix in (".html", ".docx", ".tex"):
        result.write(output_directory / f"customers{suffix}", title="Customer segments")
        churn.write(output_directory / f"customers_churn{suffix}")
    result.save(output_directory / "customers.json")
    result.export_scorer(output_directory / "customers_scorer.sql")
    scored = customers.join(result.score_rows(customers))
    ms.write_table(scored, output_directory / "customers_scored.xlsx")
