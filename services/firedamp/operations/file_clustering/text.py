"""A result as text for people."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from firedamp.analysis.analyse import AUTO_PIPELINES
from firedamp.analysis.survey.stages import METHODS, OUTLIERS, REDUCTIONS
from firedamp.domain.phrases import aligned, counted
from firedamp.operations.file_clustering.run import Document, clusters_in

_SURVEY_COLUMNS = {
    "homogeneity": "Homogeneity",
    "completeness": "Completeness",
    "adjusted_rand": "ARI",
    "v_measure": "V-measure",
    "fowlkes_mallows": "Fowlkes-Mallows",
    "adjusted_mutual_information": "AMI",
    "silhouette": "Silhouette",
    "davies_bouldin": "Davies-Bouldin",
    "calinski_harabasz": "Calinski-Harabasz",
    "dunn": "Dunn",
}
_BEST_TRIALS = 8


def as_text(document: Document) -> str:
    write = {"samples": _samples, "survey": _survey, "recordings": _recordings}[document["kind"]]
    versions = ", ".join(f"{name} {number}" for name, number in document["versions"].items())
    return "\n".join([*write(document), "", f"Seed {document['seed']}; {versions}"])


def stages_text() -> str:
    return "\n".join(
        [
            "A pipeline is `fingerprint`, `auto`, or [OUTLIERS,][REDUCTION,]METHOD.",
            f"Outliers:   {', '.join(OUTLIERS)}",
            f"Reductions: {', '.join(REDUCTIONS)}, fingerprint",
            f"Methods:    {', '.join(METHODS)}",
            f"auto tries: {'; '.join(AUTO_PIPELINES)}",
        ]
    )


def _samples(result: Document) -> Iterator[str]:
    nouns = ("row", "feature", "period")
    shape = ", ".join(counted(result[f"{noun}s"], noun) for noun in nouns)
    yield f"{shape}: {counted(result['clusters'], 'cluster')} by {result['pipeline']}"
    if result["outliers"]:
        yield f"{counted(result['outliers'], 'outlier')} took the cluster of the nearest row kept"
    if result["noise"]:
        yield f"{counted(result['noise'], 'row')} are noise, cluster -1"
    yield from filter(None, [result.get("doubt"), *result["notes"]])
    yield ""
    rows = [[str(cluster), f"{size:,}", labels] for cluster, size, labels in clusters_in(result)]
    yield from aligned(
        [["Cluster", "Rows", "Labels" if "external" in result else ""], *rows], "<><"
    )
    if trials := sorted(result.get("trials", []), key=lambda each: -each["score"]):
        yield f"\nThe best of {len(trials)} candidates, judged without labels"
        figures = "stability", "silhouette", "chance_silhouette", "score"
        rows = [
            [each["pipeline"], str(each["clusters"]), *(f"{each[name]:.3f}" for name in figures)]
            for each in trials[:_BEST_TRIALS]
        ]
        header = ["Pipeline", "Clusters", "Stability", "Among peers", "By chance", "Score"]
        yield from aligned([header, *rows], "<>>>>>")
        yield "Among peers: the silhouette among rows of the same period and a similar dose."
        yield "The best score wins, unless fewer clusters score nearly as well and tell as much."
        if result["elbow"]:
            yield f"The elbow of the unexplained variance is at {result['elbow']}."
    yield from _scores("Without labels", result["internal"])
    yield from _scores("Against the labels", result.get("external", {}))
    if result["internal"]:
        yield "\nLower is better for Davies-Bouldin and the unexplained variance, else higher."


def _survey(result: Document) -> Iterator[str]:
    yield f"{result['rows']:,} rows, {result['clusters']} clusters. Outliers are not scored."
    entries = result["pipelines"]
    shown = [name for name in _SURVEY_COLUMNS if any(name in each["scores"] for each in entries)]
    for (number, reduction), own in groupby(
        entries, lambda each: (each["table"], each["reduction"])
    ):
        yield f"\nTable {number}. Reduction: {reduction}"
        rows = [
            [each["outliers"], each["method"], f"{each['rows']:,}"]
            + [f"{each['scores'][name]:.4f}" if name in each["scores"] else "" for name in shown]
            for each in own
        ]
        header = ["Outliers", "Clustering", "Rows", *(_SURVEY_COLUMNS[name] for name in shown)]
        yield from aligned([header, *rows], "<<>" + ">" * len(shown))
    yield from dict.fromkeys(note for each in entries for note in each["notes"])


def _recordings(result: Document) -> Iterator[str]:
    for position, found in enumerate(result["sensor_types"]):
        counts = f"{counted(found['devices'], 'device')}, {counted(found['exposures'], 'exposure')}"
        yield "\n" * bool(position) + f"{found['sensor_type']}: {counts}"
        for group in found["groups"]:
            odd = f"; odd: {', '.join(group['odd'])}" if group["odd"] else ""
            size = len(group["correlations"])
            yield f"{size} devices move together, best shown by {group['representative']}{odd}"
        for part in found["readings"], found["gases"]:
            yield from (
                _scores(part["note"], part["internal"]) if part["internal"] else ["", part["note"]]
            )
        for each in found["gases"]["signatures"]:
            exposures = counted(each["exposures"], "exposure")
            yield f"  {each['id']}: {exposures} from {each['first_seen']}"


def _scores(title: str, scores: Mapping[str, float]) -> Iterator[str]:
    if scores:
        yield f"\n{title}"
        yield from (f"  {name.replace('_', ' '):30}{score:12.4f}" for name, score in scores.items())
