"""Every failure that benchjson expects. Commands print these as one message and exit 2."""


class BenchjsonError(Exception):
    """The job could not be done. The message says where, what, and what to do next."""


class UsageError(BenchjsonError):
    """An option, a filter or a configuration file is wrong."""


class InputError(BenchjsonError):
    """A result is missing, unreadable or damaged."""


class NotAResultError(InputError):
    """A file is empty, or is sound JSON of some other kind."""


class NothingToCompareError(BenchjsonError):
    """The two sides share no state."""


class DeviceMismatchError(BenchjsonError):
    """The two sides were measured on different hardware."""


class SharedCodeError(BenchjsonError):
    """Both sides of bench-ab would measure the same code."""


class MissingDependencyError(BenchjsonError, ImportError):
    """A package that this job needs is not installed."""


class BrokenDependencyError(BenchjsonError, ImportError):
    """A package that this job needs is installed, but fails to import."""
