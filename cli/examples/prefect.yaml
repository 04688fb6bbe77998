# For teams with a Prefect server and work pools. Without them, use `fourfold schedule`.
#
#   prefect work-pool create fourfold --type process
#   prefect deploy --all
#   prefect worker start --pool fourfold --limit 1    # on this machine, with Fourfold installed
build:
  # The label keeps this project's deployments apart from the others on the server.
  - fourfold.flows.ownership.prepare_deploy: {id: project}

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $PWD }}"

deployments:
  - name: "nightly-{{ project.label }}"
    entrypoint: fourfold.flows.retrain.retrain_flow
    parameters: {root: ".", name: ann}  # `name` is a pipeline in params.yaml
    schedules:
      - {cron: "0 2 * * *", timezone: UTC}
    work_pool:
      name: fourfold
      job_variables: {env: {DO_NOT_TRACK: "1"}}
