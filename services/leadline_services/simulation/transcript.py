"""What a simulator prints, sorted into progress, its final line and a log, in bounded memory."""

import re

FINAL_LINE_BYTES = 4 * 2**20
LOG_BYTES = 16_000
_LOGGED_LINE_BYTES = 1_000  # so that a large result does not push everything else out of the log
_PROGRESS = re.compile(rb'\{\s*"progress"\s*:(.*)\}')


class Transcript:
    def __init__(self) -> None:
        self.progress = 0.0
        self.final_line = b""  # one byte longer than the limit if it passed the limit
        self.log = b""
        self._unfinished = bytearray()

    def add_output(self, chunk: bytes) -> None:
        *finished, rest = chunk.split(b"\n")
        logged = []
        for piece in finished:
            self._extend(piece)
            logged.append(self._end_line())
        self._extend(rest)
        self.add_log(b"".join(logged))

    def add_log(self, chunk: bytes) -> None:
        self.log = (self.log + chunk)[-LOG_BYTES:]

    def close(self) -> None:
        """Takes a last line that has no newline."""
        if self._unfinished:
            self.add_output(b"\n")

    def _extend(self, piece: bytes) -> None:
        self._unfinished += piece[: FINAL_LINE_BYTES + 1 - len(self._unfinished)]

    def _end_line(self) -> bytes:
        """Returns what the log should show of the line."""
        line = bytes(self._unfinished)
        self._unfinished.clear()
        if match := _PROGRESS.fullmatch(line.strip()):
            try:
                self.progress = min(1.0, max(0.0, float(match[1])))
                return b""
            except ValueError:
                pass
        if line.lstrip().startswith(b"{"):
            self.final_line = line
        return line[:_LOGGED_LINE_BYTES] + b"\n"
