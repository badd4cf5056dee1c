"""The errors that breedhouse raises on purpose."""

from collections.abc import Sequence

InstituteSetting = tuple[str, tuple[str, ...], object]
"""What the setting means in words, its keys below `[institutes.<name>]`, and its value."""


class BreedhouseError(Exception):
    """A problem that the user can mend. Its text is the whole message."""

    is_wrong_use = False
    """True if the command or the settings are at fault, not the data: the command line then exits with 2."""


class InputError(BreedhouseError):
    """A file cannot be read. Whoever knows the file's name puts it in front of the text."""

    def __init__(self, cause: str, remedy: str, place: str = "") -> None:
        super().__init__(cause, remedy, place)
        self.cause, self.remedy, self.place = cause, remedy, place

    def __str__(self) -> str:
        return f"{self.place + ': ' if self.place else ''}{self.cause}. {self.remedy}."


class SettingNeededError(InputError):
    """A file can be read once one of some settings of its institute is written. `setup` offers them."""

    def __init__(self, cause: str, remedy: str, place: str = "", choices: Sequence[InstituteSetting] = ()) -> None:
        super().__init__(cause, remedy, place)
        self.choices = choices


class NotEnoughDataError(BreedhouseError):
    """The data cannot support a result. The result is skipped with this reason; it is no failure."""
