"""Tell three Italian grape cultivars apart by their wines' chemistry. Usage: python train.py FOLDER"""

import sys
from pathlib import Path

import joblib
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split


def prepare(folder: Path) -> None:
    wines = load_wine(as_frame=True).frame
    wines["cultivar"] = wines.pop("target").map({0: "Cultivar 1", 1: "Cultivar 2", 2: "Cultivar 3"})
    train, test = train_test_split(wines, test_size=0.5, stratify=wines["cultivar"], random_state=0)
    folder.mkdir(parents=True, exist_ok=True)
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    forest = RandomForestClassifier(n_estimators=200, min_samples_leaf=2, random_state=0)
    joblib.dump(forest.fit(train.drop(columns="cultivar"), train["cultivar"]), folder / "model.joblib")


if __name__ == "__main__":
    prepare(Path(sys.argv[1]))
