"""Failures that a user can act on. Each message is one line that names the cause."""


class MailfilterError(Exception):
    """The base of every failure that is reported without a traceback."""


class InputError(MailfilterError):
    """A file, message or argument cannot be used as given."""


class SettingsError(MailfilterError):
    """A setting is unknown, malformed or at odds with another."""


class StoreError(MailfilterError):
    """The database cannot be read or written. Nothing of the failed operation was kept."""


class SetupError(MailfilterError):
    """The machine's mail servers or services cannot be read or changed."""


class OutdatedModel(StoreError):
    """An earlier release built this named model. Its stored examples can build it again."""
