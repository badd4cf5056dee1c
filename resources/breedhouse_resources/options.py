"""Settings of the platform itself."""

from typing import ClassVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from breedhouse.options import Options


class SensorOptions(Options):
    """How `breedhouse up` watches the site."""

    section: ClassVar[str] = "sensor"

    settle_seconds: float = Field(default=5, ge=0)
    """A refresh starts once no file has changed for this long, so that a copy in progress can finish."""


class ScheduleOptions(Options):
    """The seasonal run of `breedhouse up`. It reads this section when it starts."""

    section: ClassVar[str] = "schedule"

    cron: str = "0 2 1 1,7 *"
    """When it runs, in cron format: minute, hour, day of the month, month and day of the week."""
    pull_cron: str = "0 1 * * *"
    """When it pulls from the institutes' BrAPI servers, if any has one."""
    timezone: str = "UTC"
    """The time zone of `cron`, such as `Africa/Lagos`."""

    @field_validator("cron", "pull_cron")
    @classmethod
    def _is_cron(cls, value: str) -> str:
        import dagster as dg  # Late: only a site that sets `cron` pays for the import.

        try:
            dg.ScheduleDefinition(name="trial", job_name="trial", cron_schedule=value)
        except dg.DagsterInvalidDefinitionError:
            raise ValueError('write five cron fields, such as "0 2 1 1,7 *"') from None
        return value

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, value: str) -> str:
        try:
            ZoneInfo(value)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError('write an IANA time zone, such as "Africa/Lagos"') from None
        return value


class ComputeOptions(Options):
    """Where folds, traits, values of K and NIRS searches run."""

    section: ClassVar[str] = "compute"

    scheduler: str | None = Field(default=None, examples=["tcp://127.0.0.1:8786"])
    """The address of a `dask scheduler`. Without one, everything runs on this machine."""


class ReportOptions(Options):
    """The report."""

    section: ClassVar[str] = "report"

    notice: str | None = Field(default=None, examples=["For the breeding team only."])
    """A line at the top of every page."""
