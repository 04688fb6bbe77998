# For teams with a Prefect server and work pools. Without them, use `fourfold schedule`.
#
#   prefect work-pool create fourfold --type process
#   prefect deploy --all
#   prefect worker start --pool fourfold    # in this folder, with Fourfold installed
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $PWD }}"

deployments:
  - name: nightly
    entrypoint: fourfold.flows.retrain.retrain_flow
    parameters: {root: ".", name: ann}  # `name` is a pipeline in params.yaml
    schedules:
      - {cron: "0 2 * * *", timezone: UTC}
    concurrency_limit: 1
    work_pool: {name: fourfold}
