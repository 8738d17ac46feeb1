"""The errors shown to users."""


class WallwatchError(Exception):
    """A problem that the user can put right. The message names the thing, the cause and the fix."""
