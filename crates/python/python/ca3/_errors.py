"""The exceptions. A file that the system cannot open or write raises `OSError` instead, except in a command."""


class Error(Exception):
    """Anything that CA3 refuses or fails to do."""


class UsageError(Error, ValueError):
    """An argument or an option is wrong."""


class FormatError(Error):
    """A file is no CA3 file, or is damaged or unfinished."""


class MismatchError(Error):
    """An export is not what its manifest says."""


class UnfinishedError(Error):
    """A job cannot be committed until more of its shards have run."""


class LossWarning(UserWarning):
    """The work was done, but something named was left behind."""
