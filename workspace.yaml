# For `dagster dev -w workspace.yaml`. The site is the folder that BREEDHOUSE_SITE names.
load_from:
  - python_module:
      module_name: breedhouse_orchestration.definitions
      location_name: breedhouse
