"""The methods paragraph of a partition, and the references that it cites."""

from collections import Counter
from collections.abc import Iterable, Iterator

from mirkinstat.interpret.inference import BROWN_FORSYTHE, CORRECTED, PEARSON, SCORE, WELCH
from mirkinstat.interpret.treatment_section import SCALE_DESCRIPTIONS
from mirkinstat.methods.partition.evidence import MIN_PRINTED_P_VALUE, Evidence
from mirkinstat.methods.partition.protocol import PartitionView
from mirkinstat.methods.partition.summary_text import PartitionText
from mirkinstat.report.document import Paragraph, Section
from mirkinstat.report.numbers import (
    format_count,
    format_feature_name,
    format_fixed,
    format_list,
    format_percent,
    format_plural,
)
lazy from mirkinstat.engines.validation.stability import REPLICATE_COUNT

# By the text of the citation, in alphabetical order.
REFERENCES = {
    "Dempster et al., 1977": "Dempster, A. P., Laird, N. M. and Rubin, D. B. (1977). Maximum "
    "likelihood from incomplete data via the EM algorithm. Journal of the Royal Statistical "
    "Society B, 39(1), 1–38.",
    "Hennig, 2007": "Hennig, C. (2007). Cluster-wise assessment of cluster stability. "
    "Computational Statistics & Data Analysis, 52(1), 258–271.",
    "Holm, 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics, 6(2), 65–70.",
    "Hubert and Arabie, 1985": "Hubert, L. and Arabie, P. (1985). Comparing partitions. Journal of "
    "Classification, 2(1), 193–218.",
    "Lloyd, 1982": "Lloyd, S. P. (1982). Least squares quantization in PCM. IEEE Transactions on "
    "Information Theory, 28(2), 129–137.",
    "Mirkin, 2005": "Mirkin, B. (2005). Clustering for Data Mining: A Data Recovery Approach. "
    "Chapman & Hall/CRC.",
    "Schwarz, 1978": "Schwarz, G. (1978). Estimating the dimension of a model. The Annals of "
    "Statistics, 6(2), 461–464.",
}
TEST_NAMES = {
    WELCH: "Welch's F test",
    BROWN_FORSYTHE: "the Brown–Forsythe F test",
    SCORE: "a score χ² test of means",
    PEARSON: "Pearson's χ² test",
    CORRECTED: "a moment-corrected χ² test",
}
KIND_NAMES = {"number": "numeric", "ordered": "ordinal"}
# The starts of the fit's notes that belong in the paragraph.
RULE_NOTE_PREFIX, PROJECTION_NOTE_PREFIX = "K was chosen by", "The mixture was fitted to"
QUOTED_NOTE_PREFIXES = (RULE_NOTE_PREFIX, PROJECTION_NOTE_PREFIX, "EM stopped")
SAMPLING_NOTE_PREFIXES = ("The search, the", "The table of candidates is for")
MAX_NAMED_FEATURES = 8


def describe_methods(text: PartitionText) -> tuple[str, list[str]]:
    """Return the paragraph, and the references that it cites."""
    result = text.result
    sentences = [
        *_describe_data(text),
        *_describe_preparation(text),
        *_describe_model(result),
        *(note for note in result.notes if note.startswith(QUOTED_NOTE_PREFIXES)),
        *_describe_validation(result),
        *_describe_statistics(text),
        f"The analysis used mirkinstat {result.version}.",
    ]
    paragraph = " ".join(sentences)
    return paragraph, [entry for citation, entry in REFERENCES.items() if citation in paragraph]


def build_methods_section(text: PartitionText) -> Section:
    """Return the report section with the paragraph and its references."""
    paragraph, references = describe_methods(text)
    notes = (Paragraph(reference, "note") for reference in references)
    return Section("methods", "Methods", (Paragraph(paragraph), *notes))


def _format_names(text: PartitionText, names: Iterable[object]) -> str:
    """Return the variable labels of the features `names` as a phrase."""
    labels = map(text.style.get_feature_label, names)
    return format_list(map(format_feature_name, labels), MAX_NAMED_FEATURES)


def _describe_data(text: PartitionText) -> Iterator[str]:
    """Yield the sentences on rows, features, weights and missing values."""
    result, features = text.result, text.result.active.coding.features
    kinds = Counter(KIND_NAMES.get(feature.kind, feature.kind) for feature in features)
    if len(kinds) == 1:
        feature_text = format_plural(len(features), f"{next(iter(kinds))} feature")
    else:
        counts = format_list(f"{format_count(count)} {kind}" for kind, count in kinds.items())
        feature_text = f"{format_plural(len(features), 'feature')} ({counts})"
    weights = f", with {result.weight_type} weights" if result.weight_type else ""
    yield f"We analysed {format_plural(text.rows.sum(), 'row')} on {feature_text}{weights}."
    if names := [feature.name for feature in result.supplementary.coding.features]:
        yield f"We used {_format_names(text, names)} only to describe the {text.noun}s."
    missing_count = sum(text.profiles[feature.name].missing[-1] for feature in features)
    if missing_count > 0.5:
        is_projected = any(note.startswith(PROJECTION_NOTE_PREFIX) for note in result.notes)
        share = format_percent(missing_count / (text.rows.sum() * len(features)), 1)
        imputation = "" if is_projected else " without imputation"
        yield f"Of the values, {share} were missing; incomplete rows were kept{imputation}."


def _describe_preparation(text: PartitionText) -> Iterator[str]:
    """Yield the sentences on transforms, ordinal scores, scaling and feature weights."""
    result, coding = text.result, text.result.active.coding
    names_by_transform: dict[str, list[object]] = {}
    for v, transform in coding.transforms.items():
        names_by_transform.setdefault(transform.name, []).append(coding.features[v].name)
    if names_by_transform:
        phrases = [f"{_format_names(text, x)} to {name}" for name, x in names_by_transform.items()]
        listed = "; ".join(phrases[:MAX_NAMED_FEATURES])
        rest = "; and others as in the table of columns" * (len(phrases) > MAX_NAMED_FEATURES)
        yield f"We transformed {listed}{rest}."
    if any(feature.kind == "ordered" for feature in coding.features):
        yield "Ordinal levels were scored 1, 2, 3 and so on."
    if not result.mixture:
        yield SCALE_DESCRIPTIONS[result.scale]
    if "feature_weight" in result.treatment:
        weights = result.treatment["feature_weight"].dropna()
        phrases = [f"{_format_names(text, [x])} {w:g}" for x, w in weights[weights != 1].items()]
        if phrases:
            yield f"Feature weights other than 1 were: {format_list(phrases, MAX_NAMED_FEATURES)}."


def _describe_model(result: PartitionView) -> Iterator[str]:
    """Yield the sentences on the model and on the choice of its number of clusters."""
    k, mixture, clusters = result.k, result.mixture, format_plural(result.k, "cluster")
    if result.given_labels:
        yield f"The {format_plural(k, 'group')} came from given labels, and no clustering was run."
    elif result.evidence:
        yield from _describe_default_rule(result, result.evidence)
    elif result.method == "anomalous_clusters":
        yield f"We extracted {clusters} one at a time, as anomalous patterns (Mirkin, 2005)."
    elif result.method == "ikmeans":
        criterion = "city-block distances and medians" if result.classifier.l1 else "least squares"
        yield (
            f"We ran iK-Means (Mirkin, 2005) with {criterion}. Its anomalous patterns gave the "
            f"starting centres and the number of clusters, {k}."
        )
    elif not mixture:
        yield f"We ran K-Means (Lloyd, 1982) from one start, with {clusters} set in advance."
    if not mixture:
        return
    algorithm = "regularised EM" if result.evidence else "EM"
    yield (
        f"The model is {mixture.description}, fitted by {algorithm} (Dempster et al., 1977), and "
        "each row was assigned to its most probable cluster."
    )
    if mixture.candidates is not None and mixture.bic is not None:
        covariances, counts = map(mixture.candidates.index.unique, ("covariance", "k"))
        chosen = [f"the number of clusters ({k}, from {counts.min()} to {counts.max()})"]
        chosen = chosen * (len(counts) > 1) + ["the covariance structure"] * (len(covariances) > 1)
        if len(counts) == 1:
            yield f"The number of clusters, {k}, was set in advance."
        if chosen:
            yield f"We chose {format_list(chosen)} by the lowest BIC (Schwarz, 1978)."
        entropy = f", and its relative entropy {result.entropy:.2f}" if k > 1 else ""
        yield f"The model's BIC was {format_fixed(mixture.bic, 1)}{entropy}."


def _describe_default_rule(result: PartitionView, evidence: Evidence) -> Iterator[str]:
    """Yield the sentences on the search of `cluster`."""
    if evidence.k_given:
        if not any(note.startswith(RULE_NOTE_PREFIX) for note in result.notes):
            yield f"The number of clusters, {result.k}, was set in advance."
    elif len(evidence.path) > 1:
        criteria = (
            "the elbow of the residual scatter and the separation of the clusters"
            if _is_first_release(evidence)
            else "a weighted score of their agreement with one another, silhouette, elbow and "
            "likelihood, and chose the one closest to the high-scoring partitions by the adjusted "
            "Rand index (Hubert and Arabie, 1985)"
        )
        outcome = f"The chosen partition had {result.k} clusters." if result.k > 1 else ""
        yield (
            f"We compared partitions into up to {evidence.path.index.max()} clusters by "
            f"{criteria}. {outcome}"
        ).rstrip()
    if result.k > 1 and not result.mixture:
        yield "The clusters were fitted by K-Means (Lloyd, 1982)."


def _is_first_release(evidence: Evidence) -> bool:
    """Return whether `evidence` is from release 0.1, whose rule and null models differ."""
    return "gaussian" in evidence.references.index


def _describe_validation(result: PartitionView) -> Iterator[str]:
    """Yield the sentences on the structure test, the bootstrap and any sampling."""
    if (evidence := result.evidence) and evidence.tested_k > 1:
        null_model = "a Gaussian copula with the same marginals and correlations"
        if _is_first_release(evidence):
            null_model = "a Gaussian and a uniform distribution with the same covariance"
        if evidence.all_nominal:
            null_model = "independent features with the same frequencies"
        elif not _is_first_release(evidence):
            null_model += ", combined with tests of single features for multimodality,"
        verdict = "no" if evidence.structure == "none" else evidence.structure
        p_text = ""
        if (p := evidence.p_value) is not None:
            p_text = f" (p = {p:.2g})" if p >= MIN_PRINTED_P_VALUE else " (p < 0.001)"
        is_merged = result.k == 1 and not evidence.k_given
        yield (
            f"Comparison with tables simulated from {null_model} gave {verdict} evidence of "
            f"cluster structure{p_text}{', so the rows were kept together' * is_merged}."
        )
        if not evidence.tested_on_all:
            yield "Features unrelated to all others were left out of the search and of that test."
    if evidence and result.k > 1 and len(scores := evidence.stability.dropna()):
        extremes = " to ".join(dict.fromkeys(f"{x:.2f}" for x in (scores.min(), scores.max())))
        resamples = "" if _is_first_release(evidence) else f"{REPLICATE_COUNT} "
        yield (
            f"The clusters' mean Jaccard similarity over {resamples}bootstrap resamples "
            f"(Hennig, 2007) was {extremes}."
        )
    if not evidence and not result.given_labels:
        yield "The clusters were not tested against data without structure, nor resampled."
    if any(note.startswith(SAMPLING_NOTE_PREFIXES) for note in result.notes):
        yield "Models were compared on a sample of the rows, and the chosen one was fitted to all."


def _describe_statistics(text: PartitionText) -> Iterator[str]:
    """Yield the sentences on the descriptive statistics and the tests."""
    result = text.result
    if any(profile.statistic == "median" for profile in text.profiles.values()):
        yield "Medians and quartiles invert the empirical distribution function, with averaging."
    if result.k == 1:
        return
    yield "Features were ranked by their contributions to the data scatter (Mirkin, 2005)."
    tested = result.associations.dropna(subset="p_value")
    if len(tested):
        tests = format_list(dict.fromkeys(TEST_NAMES[name] for name in tested["test"]))
        adjustment = ", with p-values adjusted by Holm's method (Holm, 1979)" * (len(tested) > 1)
        subject = "Other features" if result.built_from else "Features"
        if result.built_from:
            yield f"Features that could have defined the {text.noun}s were not tested."
        yield f"{subject} were compared between {text.noun}s by {tests}{adjustment}."
