"""Where an institute's data is pulled from. It stands here because `InstituteOptions` holds it."""

import re
from typing import Self

from pydantic import Field, model_validator

from breedhouse.options import Names, Options

_ADDRESS = r"https?://(\[[0-9A-Fa-f:]+\]|[\w.-]+)(:[0-9]{1,5})?(/[^\s?#]*)?"


class BrapiOptions(Options):
    """The institute's Breedbase or other BrAPI 2 server, from which `breedhouse pull` fetches its data."""

    url: str | None = Field(default=None, examples=["https://breedbase.example.org/brapi/v2"])
    """The address of the server's BrAPI. Without one, nothing is fetched."""
    programs: Names = Field(default=(), examples=[("IITA",)])
    """The breeding programmes to fetch, by name. Default: all."""
    username_env: str | None = Field(default=None, examples=["IITA_USER"])
    """The name of the environment variable that holds the user name for Breedbase, never the user name itself."""
    password_env: str | None = Field(default=None, examples=["IITA_PASSWORD"])
    """The name of the environment variable that holds that user's password, never the password itself."""
    token_env: str | None = Field(default=None, examples=["IITA_BRAPI_TOKEN"])
    """The name of the environment variable that holds an access token, never the token. A login overrides it."""
    variant_sets: Names | None = Field(default=None, examples=[("GBS 2021",)])
    """The genotype sets to fetch, by name or id; `[]` for none. By default, none is fetched from Breedbase, and all are
    fetched from other servers."""

    @model_validator(mode="after")
    def _holds_no_secret(self) -> Self:
        """Checked here and not field by field, where the message would repeat what may be a password."""
        if self.url is not None and not re.fullmatch(_ADDRESS, self.url):
            raise ValueError('write `url` as "https://host/brapi/v2", with no password, token or query in it')
        for setting in ("username_env", "password_env", "token_env"):
            if (name := getattr(self, setting)) is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", name):
                raise ValueError(
                    f"write in `{setting}` the name of an environment variable, in capitals, not its value"
                )
        if bool(self.username_env) != bool(self.password_env):
            raise ValueError("give both `username_env` and `password_env`")
        return self
