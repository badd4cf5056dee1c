"""The secrets of a pull. They come from the environment, and stay in memory."""

import os
import re
import time
from urllib.parse import quote_plus

from breedhouse.brapi.errors import ServerError
from breedhouse.trials.brapi_options import BrapiOptions

RENEW_EARLY_SECONDS = 60
_SHORTEST_SECRET = 8
"""A shorter token may stand in honest data by chance."""
_TOKEN = r"[!#-\[\]-~]+"


class Credentials:
    """A token, or a user name and password that get one token after another."""

    def __init__(self, options: BrapiOptions) -> None:
        self.token = "" if options.username_env else _token_in(options.token_env)
        self._tokens = [self.token] if self.token else []
        self._expires = 0.0
        self.login = {}
        """The form for Breedbase's `token` call. Empty without a user name."""
        if options.username_env and options.password_env:
            self.login = {
                "username": _value_of(options.username_env, "username_env", "the user name").strip(),
                "password": _value_of(options.password_env, "password_env", "the password"),
                "grant_type": "password",
            }

    @property
    def needs_login(self) -> bool:
        return bool(self.login) and (not self.token or time.monotonic() >= self._expires)

    def accept(self, token: object, lifetime: object) -> bool:
        """Takes `access_token` and `expires_in` from the reply to a login. False if that gave no token."""
        if not isinstance(token, str) or not re.fullmatch(_TOKEN, token):
            return False
        seconds = float(str(lifetime)) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", str(lifetime)) else float("inf")
        self._expires = time.monotonic() + max(seconds - RENEW_EARLY_SECONDS, seconds / 2)
        self.token = token
        self._tokens.append(token)
        return True

    def hidden(self, text: str) -> str:
        """A message of the server's, without any secret."""
        for token in self._tokens:
            text = text.replace(token, "[token]")
        if self.login:
            for spelling in (self.login["password"], quote_plus(self.login["password"])):
                text = text.replace(spelling, "[password]")
            text = re.sub(rf"(?i)(?<!\w){re.escape(self.login['username'])}(?!\w)", "[user]", text)
        return text

    def are_in(self, text: str) -> bool:
        """Whether the text holds a token. A user's name stands in honest data, as that of who took a measure."""
        text = text.lower()
        return any(len(token) >= _SHORTEST_SECRET and token.lower() in text for token in self._tokens)


def _value_of(variable: str, setting: str, meaning: str) -> str:
    """The error does not show the variable's name: a secret of capitals and digits would pass for one."""
    value = os.environ.get(variable, "")
    if not value.strip():
        remedy = f"Set it to {meaning}, or remove `{setting}` if the data is public"
        raise ServerError(f"`{setting}`", "the environment variable that it names is not set", remedy)
    return value


def _token_in(variable: str | None) -> str:
    if variable is None:
        return ""
    token = _value_of(variable, "token_env", "the access token").strip().removeprefix("Bearer ")
    if not re.fullmatch(_TOKEN, token):
        cause = "the environment variable that it names has spaces, quotes or accents in it"
        raise ServerError("`token_env`", cause, "Set it to the access token alone")
    return token
