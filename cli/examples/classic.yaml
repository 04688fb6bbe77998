# Fourfold's defaults on four well-known data sets. Run them with `dvc repro`.
# The data is downloaded, or copied from the folder that FOURFOLD_DATA_MIRROR names.
datasets:
  churn: data/raw/churn.csv
  imdb: data/raw/imdb.parquet
  california_housing: data/raw/california_housing.csv
  fashion_mnist: data/raw/fashion_mnist.npz

pipelines:
  ann:
    data:
      path: data/raw/churn.csv
      target: Exited
      drop: [RowNumber, CustomerId, Surname]
    split: {test: 0.2, validation: 0.1, seed: 42}
    model: {kind: ann, recipe: tuned, layers: auto, units: auto, dropout: auto}
    train: {optimizer: auto, learning_rate: auto, batch_size: auto, epochs: auto, seed: 42}

  rnn:
    data:
      path: data/raw/imdb.parquet
      text: review
      target: sentiment
    split: {column: split, validation: 0.1, seed: 42}
    model: {kind: rnn, recipe: tuned, cell: auto, embedding: auto, units: auto, dropout: auto}
    train: {optimizer: auto, learning_rate: auto, batch_size: auto, epochs: auto, seed: 42}

  wide_deep:
    data:
      path: data/raw/california_housing.csv
      target: MedHouseVal
    split: {test: 0.2, validation: 0.1, seed: 42}
    model: {kind: wide_deep, recipe: tuned, layers: auto, units: auto, dropout: auto}
    train: {optimizer: auto, learning_rate: auto, batch_size: auto, epochs: auto, seed: 42}

  cnn:
    data:
      path: data/raw/fashion_mnist.npz  # names its own test images
    split: {validation: 0.1, seed: 42}
    model: {kind: cnn, recipe: tuned, filters: auto, units: auto, dropout: auto}
    train: {optimizer: auto, learning_rate: auto, batch_size: auto, epochs: auto, seed: 42}
