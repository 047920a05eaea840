# Three classes and little data. `reportgen demo wine` trains the model and runs this.
title: Wine cultivar classifier

model:
  path: wine/model.joblib
  name: Cultivar check
  purpose: Tells which of three grape cultivars a wine was made from, by its chemistry.

data:
  path: wine/test.csv
  reference: wine/train.csv
  target: cultivar
  description: Half of 178 wines from one region of Italy, held out from training (Forina and others).
  labels:
    cultivar: Cultivar
    alcohol: Alcohol (%)
    malic_acid: Malic acid
    ash: Ash
    alcalinity_of_ash: Alkalinity of ash
    magnesium: Magnesium
    total_phenols: Total phenols
    flavanoids: Flavanoids
    nonflavanoid_phenols: Other phenols
    proanthocyanins: Proanthocyanins
    color_intensity: Colour intensity
    hue: Hue
    od280/od315_of_diluted_wines: Absorbance ratio
    proline: Proline

methods:
  others: true                   # without this, only those listed would run
  importance: {repeats: 20}
  pdp: {grid: 30}
  ice: {grid: 30}
  ale: {bins: 8, pair_bins: 4}   # 89 rows cannot fill the default 20 bins
  surrogate: {max_depth: 2}

policy:
  - {id: accuracy, metric: performance.accuracy, min: 0.85}

report:
  unit: wine                     # what one row of the data is
  panels: 8                      # draw the leading features, and tabulate the rest

output:
  dir: wine/reports
