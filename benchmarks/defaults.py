"""The default models beside their baselines, on the `classic` example's test rows."""

import argparse

from fourfold.core.disk import read_json

from .commands import editing, example_project, print_row, run

METRICS = {"ann": "roc_auc", "wide_deep": "rmse", "rnn": "accuracy", "cnn": "accuracy"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pipelines", nargs="+", choices=METRICS, default=list(METRICS))
    parser.add_argument("--seeds", type=int, default=3, help="each of a split and a network")
    parser.add_argument("--epochs", type=int, help="instead of the default")
    arguments = parser.parse_args()
    print_row("pipeline", "seed", "metric", "model", "baselines", "`train` stage, s")
    with example_project("classic") as root:
        for name in arguments.pipelines:
            for seed in range(42, 42 + arguments.seeds):
                with editing(root, name) as pipeline:
                    pipeline["split"]["seed"] = seed
                    chosen = {"seed": seed, "epochs": arguments.epochs or "auto"}
                    pipeline["train"].update(chosen)
                run("dvc", "repro", f"encode@{name}", f"tune@{name}", cwd=root)
                trained = run("dvc", "repro", "--single-item", f"train@{name}", cwd=root)
                run("dvc", "repro", f"export@{name}", cwd=root)
                metrics, metric = (
                    read_json(root / "artifacts" / name / "metrics.json"),
                    METRICS[name],
                )
                others = [f"{key} {each[metric]:.4f}" for key, each in metrics["baselines"].items()]
                score = f"{metrics['test'][metric]:.4f}"
                print_row(name, seed, metric, score, ", ".join(others), f"{trained.seconds:.0f}")


if __name__ == "__main__":
    main()
