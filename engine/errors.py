"""The errors shown to users."""


class WallwatchError(Exception):
    """A problem that the user can put right. The message names the thing, the cause and the fix."""


class Cancelled(Exception):
    """The user asked long work to stop. What was done so far is saved."""
