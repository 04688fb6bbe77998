# Each entry under `pipelines` in params.yaml gets these stages, so you need not edit this file.
vars:
  - datasets: {}
  - pipelines: {}
stages:
  versions:
    cmd: fourfold stage versions
    desc: Runs every time, since DVC can't see an upgrade by itself.
    always_changed: true
    outs:
      - fourfold.lock: {cache: false, persist: true}
  fetch:
    foreach: ${datasets}
    do:
      cmd: fourfold stage fetch ${key}
      outs:
        - ${item}: {persist: true}  # a file that is already there is never replaced
  configure:
    foreach: ${pipelines}
    do:
      cmd: fourfold stage configure ${key}
      params:
        - pipelines.${key}
      deps: [fourfold.lock, fourfold, tasks]
      outs:
        - data/processed/${key}/config
  ingest:
    foreach: ${pipelines}
    do:
      cmd: fourfold stage ingest ${key}
      deps:
        - data/processed/${key}/config/ingest.json
        - ${item.data.path}
      outs:
        - data/processed/${key}/ingested
  split:
    foreach: ${pipelines}
    do:
      cmd: fourfold stage split ${key}
      deps:
        - data/processed/${key}/config/split.json
        - data/processed/${key}/ingested
      outs:
        - data/processed/${key}/split
  embed:
    foreach: ${pipelines}
    do:
      cmd: fourfold stage embed ${key}
      deps:
        - data/processed/${key}/config/embed.json
        - data/processed/${key}/ingested
        - data/processed/${key}/split
      outs:
        - data/processed/${key}/pretrained
  encode:
    foreach: ${pipelines}
    do:
      cmd: fourfold stage encode ${key}
      deps:
        - data/processed/${key}/config/encode.json
        - data/processed/${key}/ingested
        - data/processed/${key}/split
        - data/processed/${key}/pretrained
      outs:
        - data/processed/${key}/encoded
  baselines:
    foreach: ${pipelines}
    do:
      cmd: fourfold stage baselines ${key}
      deps:
        - data/processed/${key}/config/baselines.json
        - data/processed/${key}/ingested
        - data/processed/${key}/split
        - data/processed/${key}/pretrained
        - data/processed/${key}/encoded
      outs:
        - data/processed/${key}/baselines
  tune:
    foreach: ${pipelines}
    do:
      cmd: fourfold stage tune ${key}
      deps:
        - data/processed/${key}/config/tune.json
        - data/processed/${key}/ingested
        - data/processed/${key}/split
        - data/processed/${key}/pretrained
      outs:
        - data/processed/${key}/tuned.json
        - artifacts/${key}/trials.csv
        - artifacts/${key}/search
  train:
    foreach: ${pipelines}
    do:
      cmd: fourfold stage train ${key}
      deps:
        - data/processed/${key}/config/train.json
        - data/processed/${key}/tuned.json
        - data/processed/${key}/encoded
      outs:
        - artifacts/${key}/network
        - artifacts/${key}/history.csv
        - artifacts/${key}/machine.json
  blend:
    foreach: ${pipelines}
    do:
      cmd: fourfold stage blend ${key}
      deps:
        - data/processed/${key}/config/blend.json
        - data/processed/${key}/ingested
        - data/processed/${key}/encoded
        - data/processed/${key}/baselines
        - artifacts/${key}/network
      outs:
        - artifacts/${key}/blend
  evaluate:
    foreach: ${pipelines}
    do:
      cmd: fourfold stage evaluate ${key}
      deps:
        - data/processed/${key}/config/evaluate.json
        - data/processed/${key}/ingested
        - data/processed/${key}/split
        - data/processed/${key}/pretrained
        - data/processed/${key}/encoded
        - data/processed/${key}/baselines
        - artifacts/${key}/network
        - artifacts/${key}/blend
        - artifacts/${key}/history.csv
        - artifacts/${key}/trials.csv
        - artifacts/${key}/search
      outs:
        - artifacts/${key}/decision.json
        - artifacts/${key}/evaluation.json
        - artifacts/${key}/predictions.csv
        - artifacts/${key}/resamples.json
        - artifacts/${key}/report.html
      metrics:
        - artifacts/${key}/metrics.json: {cache: false}
      plots:
        - artifacts/${key}/plots: {x: x, y: y, template: fourfold}
  export:
    foreach: ${pipelines}
    do:
      cmd: fourfold stage export ${key}
      deps:
        - data/processed/${key}/config/export.json
        - data/processed/${key}/ingested
        - data/processed/${key}/pretrained
        - data/processed/${key}/encoded
        - artifacts/${key}/network
        - artifacts/${key}/blend
        - artifacts/${key}/decision.json
        - artifacts/${key}/evaluation.json
        - artifacts/${key}/metrics.json
      outs:
        - artifacts/${key}/bundle
  results:
    cmd: fourfold stage results
    deps: [artifacts]
