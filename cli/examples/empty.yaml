# Add a pipeline with: fourfold add NAME --data PATH --target COLUMN
pipelines: {}
