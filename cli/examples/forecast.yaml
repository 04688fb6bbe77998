# A year's forecast of the weekly carbon dioxide at Mauna Loa, 1958 to 2001, which comes with the install.
# The data is Keeling and Whorf's (Scripps Institution of Oceanography), and is in the public domain.
datasets:
  co2: data/raw/co2.csv

pipelines:
  co2:
    data: {path: data/raw/co2.csv, target: co2}
    forecast: {time: week, horizon: 52, season: auto, window: auto}
    model: {kind: wide_deep, recipe: tuned, layers: auto, units: auto, dropout: auto}
    train: {optimizer: auto, learning_rate: auto, batch_size: auto, epochs: auto, seed: 42}
