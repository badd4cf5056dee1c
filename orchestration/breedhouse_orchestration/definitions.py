"""What the Dagster UI and daemon load. The site is the folder that BREEDHOUSE_SITE names."""

import dagster as dg

from breedhouse.errors import BreedhouseError
from breedhouse_orchestration.dagster.asset_graph import all_assets
from breedhouse_orchestration.dagster.jobs import refresh_job
from breedhouse_orchestration.dagster.schedules import design_job, pull_schedule, seasonal_schedule
from breedhouse_orchestration.dagster.sensors import landing_sensor
from breedhouse_orchestration.dagster.terminal_log import terminal_log
from breedhouse_resources.options import ScheduleOptions
from breedhouse_resources.settings import load_settings
from breedhouse_resources.warehouse import Warehouse, served_site


def _schedule_options() -> ScheduleOptions:
    try:
        return load_settings(served_site().settings_file).options(ScheduleOptions)
    except BreedhouseError:  # The UI must still load: the sensor shows the message there.
        return ScheduleOptions()


defs = dg.Definitions(
    assets=all_assets(),
    jobs=[refresh_job, design_job],
    sensors=[landing_sensor],
    schedules=[seasonal_schedule(_schedule_options()), pull_schedule(_schedule_options())],
    resources={"warehouse": Warehouse()},
    loggers={"console": terminal_log},
    executor=dg.in_process_executor,
)
