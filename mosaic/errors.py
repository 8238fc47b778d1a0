"""What can go wrong, by whose fault it is. Every message is written to be shown as it is."""

from collections.abc import Sequence


class MosaicError(Exception):
    """Base of every error that MOSAIC raises on purpose."""


class SettingsError(MosaicError):
    """A setting is wrong. The message names it and its fix."""


class InputError(MosaicError, ValueError):
    """The caller's input cannot be used. Nothing was changed."""


class NotFoundError(InputError):
    """This person has no such memory, turn or token."""


class AmbiguousError(InputError):
    """The input can be read in several ways. Give `option` one of the `choices`."""

    def __init__(self, message: str, option: str = "", choices: Sequence[object] = ()) -> None:
        super().__init__(message)
        self.option, self.choices = option, choices


class StoreError(MosaicError):
    """The data folder, or the database, cannot be used."""


class ModelError(MosaicError):
    """A chat model gave no usable answer."""


class ModelUnavailableError(ModelError):
    """The server is down, slow or overloaded. Trying later may work."""


class ModelRejectedError(ModelError):
    """The server refused the key, the model name or the request. Trying again will not help."""


class SelfHarmFilterError(ModelError):
    """The provider's content filter refused the request as self-harm."""


class ModelOutputError(ModelError):
    """The model answered, but not in the form that was asked for."""
