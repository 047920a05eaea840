"""Predict who earned over $50,000 in the 1994 US census. Usage: python train.py FOLDER"""

import sys
from pathlib import Path

import joblib
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

PUBLISHED_COLUMNS = [
    "age",
    "workclass",
    "fnlwgt",
    "education",
    "education-num",
    "marital-status",
    "occupation",
    "relationship",
    "race",
    "sex",
    "capital-gain",
    "capital-loss",
    "hours-per-week",
    "native-country",
    "income",
]
# Sex and race stay in the files for the fairness review, but the models never see them.
CATEGORIES = ["workclass", "marital-status", "occupation", "relationship", "native-country"]
NUMBERS = ["age", "education-num", "capital-gain", "capital-loss", "hours-per-week"]
# The published files abbreviate their levels. Those not listed here only lose their hyphens.
IN_FULL = {
    "Federal-gov": "Federal government",
    "Local-gov": "Local government",
    "State-gov": "State government",
    "Self-emp-inc": "Own company",
    "Self-emp-not-inc": "Self-employed",
    "Married-civ-spouse": "Married",
    "Married-AF-spouse": "Military spouse",
    "Married-spouse-absent": "Spouse absent",
    "Adm-clerical": "Clerical",
    "Craft-repair": "Craft or repair",
    "Exec-managerial": "Manager",
    "Farming-fishing": "Farming or fishing",
    "Handlers-cleaners": "Handler or cleaner",
    "Machine-op-inspct": "Machine operator",
    "Priv-house-serv": "Household service",
    "Prof-specialty": "Professional",
    "Protective-serv": "Protective service",
    "Transport-moving": "Transport",
    "Amer-Indian-Eskimo": "Native American",
    "Asian-Pac-Islander": "Asian or Pacific Islander",
}


def people(name: str, first_case: int) -> pd.DataFrame:
    rows = pd.read_csv(
        Path(__file__).with_name(name),
        names=PUBLISHED_COLUMNS,
        skipinitialspace=True,
        comment="|",
        na_values="?",
    )
    rows["income"] = rows["income"].str.rstrip(".")
    for column in (*CATEGORIES, "race"):
        rows[column] = (
            rows[column].str.replace("-", " ").mask(rows[column].isin(IN_FULL), rows[column].map(IN_FULL))
        )
    rows.insert(0, "case", [f"C{first_case + position:05d}" for position in range(len(rows))])
    return rows.drop(columns=["fnlwgt", "education"])


def prepare(folder: Path) -> None:
    train = people("adult.data.gz", first_case=1)
    test = people("adult.test.gz", first_case=len(train) + 1)
    folder.mkdir(parents=True, exist_ok=True)
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)

    boost = HistGradientBoostingClassifier(max_iter=150, monotonic_cst={"education-num": 1}, random_state=0)
    for name, numbers, classifier in [
        ("model", "passthrough", boost),
        ("challenger", StandardScaler(), LogisticRegression(max_iter=1000)),
    ]:
        encode = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), CATEGORIES),
            (numbers, NUMBERS),
            verbose_feature_names_out=False,
        ).set_output(transform="pandas")
        model = make_pipeline(encode, classifier).fit(train[NUMBERS + CATEGORIES], train["income"])
        joblib.dump(model, folder / f"{name}.joblib")


if __name__ == "__main__":
    prepare(Path(sys.argv[1]))
