"""Generate the example tables survey, patients and customers: python -m reports._simulate."""

import numpy as np
import pandas as pd

from mirkinstat.datasets import DATA_DIRECTORY

AGREEMENT_LEVELS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
# The mean answer, from 1 to 5, in each of four segments.
ITEM_MEANS = {
    "car_is_freedom": [4.5, 1.8, 3.0, 3.9],
    "enjoy_driving": [4.4, 2.0, 2.6, 2.2],
    "roads_need_funds": [4.2, 1.9, 2.8, 3.6],
    "climate_matters": [2.0, 4.6, 3.2, 3.1],
    "like_cycling": [1.9, 4.4, 2.2, 2.0],
    "support_tolls": [1.5, 4.1, 2.4, 2.2],
    "cheapest_wins": [2.3, 2.6, 4.6, 2.6],
    "compare_fares": [1.9, 2.9, 4.4, 2.3],
    "buses_are_good": [1.9, 3.6, 4.0, 1.8],
    "feel_unsafe": [2.2, 2.0, 2.5, 4.4],
    "avoid_crowds": [3.1, 2.2, 2.1, 4.5],
    "apps_are_easy": [3.5, 4.2, 3.8, 1.7],
}
SEGMENT_SHARES = [0.36, 0.28, 0.21, 0.15]
RURAL_SAMPLING_RATE = 3


def simulate_survey(row_count: int = 900) -> tuple[pd.DataFrame, np.ndarray]:
    """Return travel attitudes with rural residents oversampled, and each row's segment."""
    rng = np.random.default_rng(0)
    population = rng.choice(4, 100_000, p=SEGMENT_SHARES)
    is_rural = rng.random(len(population)) < np.take([0.35, 0.05, 0.1, 0.5], population)
    rates = np.where(is_rural, RURAL_SAMPLING_RATE, 1)
    sampled = rng.choice(len(population), row_count, replace=False, p=rates / rates.sum())
    segments, weights = population[sampled], 1 / rates[sampled]
    scores = rng.normal(np.array(list(ITEM_MEANS.values())).T[segments], 0.85)
    answers = np.take(AGREEMENT_LEVELS, scores.round().clip(1, 5).astype(int) - 1)
    table = pd.DataFrame(answers, columns=list(ITEM_MEANS))
    table = table.mask(rng.random(table.shape) < 0.03, "Don't know").assign(
        age=rng.normal(np.take([48, 36, 31, 66], segments), 11).clip(18, 92).astype(int),
        area=np.where(is_rural[sampled], "rural", "urban"),
        weight=(weights / weights.mean()).round(3),
    )
    return table, segments


def simulate_patients(row_count: int = 900) -> tuple[pd.DataFrame, np.ndarray]:
    """Return admissions to two hospitals with 90-day survival, and each row's phenotype."""
    rng = np.random.default_rng(1)
    phenotypes = rng.choice(3, row_count, p=[0.5, 0.3, 0.2])

    def draw_normal(means: list[float], deviation: float) -> np.ndarray:
        return rng.normal(np.take(means, phenotypes), deviation)

    def draw_lognormal(medians: list[float], deviation: float) -> np.ndarray:
        return rng.lognormal(np.log(medians)[phenotypes], deviation)

    laboratory = pd.DataFrame(
        {
            "crp": draw_lognormal([35, 60, 190], 0.55).round(),
            "creatinine": draw_lognormal([78, 210, 120], 0.28).round(),
            "lactate": draw_lognormal([1.3, 1.6, 4.4], 0.33).round(1),
            "albumin": draw_normal([37, 32, 26], 3.5).round(),
        }
    )
    has_diabetes = rng.random(row_count) < np.take([0.12, 0.55, 0.2], phenotypes)
    death_day = rng.exponential(np.take([700, 220, 75], phenotypes))
    last_day = rng.uniform(30, 300, row_count).clip(max=90)
    table = laboratory.mask(rng.random(laboratory.shape) < 0.06).assign(
        age=draw_normal([56, 76, 62], 9).clip(18, 98).astype(int),
        systolic_bp=draw_normal([126, 138, 92], 13).astype(int),
        diabetes=np.where(has_diabetes, "yes", "no"),
        sex=rng.choice(["female", "male"], row_count),
        hospital=rng.choice(["A", "B"], row_count, p=[0.6, 0.4]),
        days=np.ceil(np.minimum(death_day, last_day)).astype(int),
        died=(death_day <= last_day).astype(int),
    )
    return table, phenotypes


def simulate_customers(row_count: int = 1200) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a year of purchases with later churn, and each row's segment."""
    rng = np.random.default_rng(2)
    segments = rng.choice(4, row_count, p=[0.4, 0.3, 0.2, 0.1])

    def draw_lognormal(medians: list[float], deviation: float) -> np.ndarray:
        return rng.lognormal(np.log(medians)[segments], deviation)

    discount_means = np.take([0.15, 0.62, 0.2, 0.08], segments)
    is_online = rng.random(row_count) < np.take([0.35, 0.85, 0.5, 0.6], segments)
    has_churned = rng.random(row_count) < np.take([0.08, 0.25, 0.6, 0.05], segments)
    table = pd.DataFrame(
        {
            "customer_id": [f"C{number:04}" for number in range(1, row_count + 1)],
            "orders": np.ceil(draw_lognormal([14, 7, 1.8, 30], 0.38)).astype(int),
            "basket_value": draw_lognormal([45, 24, 40, 190], 0.33).round(2),
            "days_since_order": np.ceil(draw_lognormal([18, 35, 190, 9], 0.5)).astype(int),
            "discount_percent": (100 * rng.beta(18 * discount_means, 18 * (1 - discount_means)))
            .round()
            .astype(int),
            "channel": np.where(is_online, "online", "store"),
            "region": rng.choice(["North", "South", "West"], row_count),
            "churned": np.where(has_churned, "yes", "no"),
        }
    )
    return table, segments


SIMULATORS = {
    "survey": simulate_survey,
    "patients": simulate_patients,
    "customers": simulate_customers,
}

if __name__ == "__main__":
    for name, simulate in SIMULATORS.items():
        simulate()[0].to_csv(DATA_DIRECTORY / f"{name}.csv", index=False, float_format="%g")
