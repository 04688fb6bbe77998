# Well-known recipes, exactly as they are taught. Run one with `dvc repro export@ann`.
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
    encode: {outliers: keep}
    model: {kind: ann, recipe: plain, layers: 2, units: 6, activation: relu, dropout: 0}
    train: {optimizer: adam, learning_rate: 0.001, batch_size: 32, epochs: 100, patience: 0, seed: 42}

  ann_search:
    data:
      path: data/raw/churn.csv
      target: Exited
      drop: [RowNumber, CustomerId, Surname]
    split: {test: 0.2, validation: 0.1, seed: 42}
    encode: {outliers: keep}
    model: {kind: ann, recipe: plain, activation: relu, dropout: 0}
    train: {optimizer: adam, learning_rate: 0.001, batch_size: 10, patience: 0, seed: 42}
    tune:
      method: grid
      folds: 3
      metric: accuracy
      space:
        model: {units: [16, 32, 64, 128], layers: [1, 2]}
        train: {epochs: [50, 100]}

  rnn:
    data:
      path: data/raw/imdb.parquet
      text: review
      target: sentiment
    split: {column: split, validation: 0.2, seed: 42}
    encode: {vocabulary: 10000, max_length: 500}
    model:
      kind: rnn
      recipe: plain
      embedding: 128
      cell: simple
      layers: 1
      units: 128
      activation: relu
      pooling: last
      dropout: 0
    train:
      optimizer: adam
      learning_rate: 0.001
      batch_size: 32
      epochs: 10
      patience: 5
      clip_norm: 1.0  # without it, a ReLU recurrence blows up now and then
      seed: 42

  wide_deep:
    data:
      path: data/raw/california_housing.csv
      target: MedHouseVal
    split: {test: 0.2, validation: 0.1, seed: 42}
    encode: {outliers: keep, scale_target: false}
    model:
      kind: wide_deep
      recipe: plain
      layers: 2
      units: 30
      activation: relu
      dropout: 0
      wide: true  # false leaves a plain MLP
      join_first_layer: false
    train: {optimizer: sgd, learning_rate: 0.001, batch_size: 32, epochs: 40, patience: 0, seed: 42}

  cnn:
    data:
      path: data/raw/fashion_mnist.npz  # names its own test images
    split: {validation: 0.1, seed: 42}
    model:
      kind: cnn
      recipe: plain
      filters: [32]  # [] leaves the dense layers alone
      kernel_size: 3
      stride: 1
      padding: valid
      pool_size: 2  # 1 turns pooling off
      units: [300, 100]
      activation: relu
      dropout: 0
    train: {optimizer: sgd, learning_rate: 0.01, batch_size: 32, epochs: 10, patience: 0, seed: 42}
