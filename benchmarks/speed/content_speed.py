"""Time the way from texts to a score for each label, beside cleanlab with the same features.

    python -m benchmarks content-speed [--tasks 10000 200000] [--peer-up-to 50000]

The texts have 20 words and three classes, and each has one simulated vote. Every run is a process
of its own, and its time leaves out imports. cleanlab gets our features, five-fold probabilities
from scikit-learn's logistic regression, and gives its label quality scores.
"""

import argparse
import json
import warnings

import numpy as np
import scipy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

import ls_misc
from benchmarks.common.measure import print_table, run_call, run_python
from benchmarks.common.simulate_texts import simulate_texts, votes_on
from ls_misc.engine.content.features import Features


def ours(texts: dict[int, str], votes: list[tuple[int, int, str]]) -> list[float]:
    tasks = ls_misc.aggregate(votes, texts=texts).tasks
    return [tasks[task].confidence for task in texts]


def cleanlab(texts: dict[int, str], votes: list[tuple[int, int, str]]) -> list[float]:
    from cleanlab.rank import get_label_quality_scores

    features = Features.of(list(texts.values()))
    matrix = scipy.sparse.csr_matrix(features.rows @ features.expansion)
    labels = np.unique([label for _, _, label in votes], return_inverse=True)[1]
    chances = cross_val_predict(LogisticRegression(), matrix, labels, method="predict_proba")
    return list(get_label_quality_scores(labels, chances))


def run_one(name: str, n_tasks: int) -> None:
    warnings.simplefilter("ignore")
    texts, truth = simulate_texts(n_tasks, clarity=0.15)
    votes = votes_on(truth, accuracy=[0.95, 0.9, 0.85, 0.8])
    work = {"ls-misc": ours, "cleanlab": cleanlab}[name]
    work(dict(list(texts.items())[:100]), votes[:100])  # Does the imports.
    run = run_call(lambda: work(texts, votes))
    auroc = roc_auc_score([truth[task] == label for task, _, label in votes], run.result)
    print(json.dumps([run.seconds, auroc]))


def row(name: str, n_tasks: int) -> list[str]:
    process = run_python("-m", __spec__.name, "--only", name, "--tasks", n_tasks)
    seconds, auroc = json.loads(process.result)
    return [f"{n_tasks:,}", name, f"{seconds:.1f}", f"{process.peak_mib:,.0f}", f"{auroc:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tasks", type=int, nargs="+", default=[10_000, 200_000])
    parser.add_argument("--peer-up-to", type=int, default=50_000, help="most tasks for cleanlab")
    parser.add_argument("--only", choices=["ls-misc", "cleanlab"], help="one run, in this process")
    args = parser.parse_args()
    if args.only:
        run_one(args.only, args.tasks[0])
        return
    runs = [(name, n) for n in args.tasks for name in ("ls-misc", "cleanlab")]
    rows = (row(name, n) for name, n in runs if name == "ls-misc" or n <= args.peer_up_to)
    print_table(("Texts", "Tool", "CPU seconds", "Peak MiB", "AUROC"), rows)


if __name__ == "__main__":
    main()
