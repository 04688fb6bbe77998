# yaml-language-server: $schema=params.schema.json
# Four small pipelines on real data that comes with the install. Run them with `dvc repro`.
# `auto` leaves a setting to Fourfold. Try another value: dvc exp run -S pipelines.ann.model.units=64
datasets:
  breast_cancer: data/raw/breast_cancer.csv
  diabetes: data/raw/diabetes.csv
  digits: data/raw/digits.npz
  movie_reviews: data/raw/movie_reviews.csv

pipelines:
  ann:
    data:
      path: data/raw/breast_cancer.csv
      target: diagnosis
      positive: malignant
    split: {test: 0.2, validation: 0.1, seed: 42}
    model: {kind: ann, recipe: tuned, layers: auto, units: auto, dropout: auto}
    train: {optimizer: auto, learning_rate: auto, batch_size: auto, epochs: auto, seed: 42}

  rnn:
    data:
      path: data/raw/movie_reviews.csv
      text: review
      target: sentiment
    split: {test: 0.2, validation: 0.1, seed: 42}
    model: {kind: rnn, recipe: tuned, cell: auto, embedding: auto, units: auto, dropout: auto}
    train: {optimizer: auto, learning_rate: auto, batch_size: auto, epochs: auto, seed: 42}

  wide_deep:
    data:
      path: data/raw/diabetes.csv
      target: progression
    split: {test: 0.2, validation: 0.1, seed: 42}
    model: {kind: wide_deep, recipe: tuned, layers: auto, units: auto, dropout: auto}
    train: {optimizer: auto, learning_rate: auto, batch_size: auto, epochs: auto, seed: 42}

  cnn:
    data:
      path: data/raw/digits.npz
    split: {test: 0.2, validation: 0.1, seed: 42}
    model: {kind: cnn, recipe: tuned, filters: auto, units: auto, dropout: auto}
    train: {optimizer: auto, learning_rate: auto, batch_size: auto, epochs: auto, seed: 42}
