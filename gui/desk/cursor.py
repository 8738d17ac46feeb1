"""Which instant is looked at, and which stretch of time is in view. No Qt here."""

FIRST_LIVE_SPAN_S = 20.0
LONGEST_OWN_SPAN_S = 240.0  # The view grows by itself up to this, and then turns pages.
SHORTEST_SPAN_S = 0.5


class Cursor:
    def __init__(self, span_s: tuple[float, float], *, live: bool) -> None:
        self.span_s = span_s  # All that there is to see.
        self.time_s = 0.0
        self.following = True  # It stays on the newest result.
        self.parked = False  # It rests where the analysis left it, and not where the user put it.
        self.playing = False
        self.speed = 1.0
        self.view_s = (0.0, FIRST_LIVE_SPAN_S if live else min(span_s[1], LONGEST_OWN_SPAN_S))
        self._grows = self._live = live

    def seek(self, time_s: float) -> None:
        self.following = self.parked = False
        self._move(time_s)

    def park(self, time_s: float) -> None:
        self.seek(time_s)
        self.parked = True

    def follow(self, newest_s: float) -> None:
        self.following, self.playing = True, False
        self._move(newest_s)

    def advance(self, elapsed_s: float, newest_s: float) -> None:
        if self.following:
            self._move(newest_s)
        elif self.playing:
            self._move(self.time_s + self.speed * elapsed_s)
            self.playing = self.time_s < self.span_s[1]

    def look(self, start_s: float, stop_s: float) -> None:
        """The user's choice of view. The cursor stops rather than pull the view back."""
        first_s, last_s = self.span_s
        room_s = (last_s - first_s) * (1.25 if self._live else 1)
        width_s = min(max(stop_s - start_s, SHORTEST_SPAN_S), room_s)
        start_s = min(max(start_s, first_s), first_s + room_s - width_s)
        self.view_s, self._grows = (start_s, start_s + width_s), False
        if not start_s <= self.time_s <= start_s + width_s:
            self.following = self.playing = False

    def zoom(self, factor: float) -> None:
        start_s, stop_s = (self.time_s + factor * (edge_s - self.time_s) for edge_s in self.view_s)
        self.look(start_s, stop_s)

    def _move(self, time_s: float) -> None:
        first_s, last_s = self.span_s
        self.time_s = time_s = min(max(time_s, first_s), last_s)
        start_s, stop_s = self.view_s
        width_s = stop_s - start_s
        if start_s <= time_s <= stop_s:
            return
        if self._grows and time_s < LONGEST_OWN_SPAN_S and not start_s:
            self.view_s = (0.0, min(1.5 * time_s, LONGEST_OWN_SPAN_S))
            return
        start_s = time_s - width_s * (0.75 if self._live else 0.1)
        start_s = max(start_s if self._live else min(start_s, last_s - width_s), first_s)
        self.view_s = (start_s, start_s + width_s)
