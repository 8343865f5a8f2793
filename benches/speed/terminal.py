"""A program on a pseudo-terminal. Times are those at which its bytes arrived."""

import os
import re
import select
import signal
import subprocess
import termios
import time

import pyte

COLUMNS, LINES = 200, 50
# Programs wait for these answers as they start.
ANSWERS = {
    b"\x1b[c": b"\x1b[?62c",
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b]10;?": b"\x1b]10;rgb:eeee/eeee/eeee\x1b\\",
    b"\x1b]11;?": b"\x1b]11;rgb:1111/1111/1111\x1b\\",
}
BEYOND_PYTE = re.compile(rb"\x1b[P_].*?\x1b\\|\x1b\[(?:[<=>][\d;]*\w|\?[\d;]*(?:\$p|[mnu]))", re.S)


class Terminal:
    def __init__(self, world, *argv):
        self.screen = pyte.Screen(COLUMNS, LINES)
        self.stream = pyte.ByteStream(self.screen)
        self.unseen = []
        self.fd, inner = os.openpty()
        termios.tcsetwinsize(inner, (LINES, COLUMNS))
        self.seen_at = self.started = time.time()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], inner)
        argv = ["setsid", "--ctty", *argv]
        self.process = subprocess.Popen(argv, cwd=world.repo, env=world.env, **streams)
        os.close(inner)

    def press(self, keys):
        moment = time.time()
        os.write(self.fd, keys.encode())
        return moment

    def listen(self, seconds, note=lambda data: None):
        """Gathers output and leaves the emulation, which is slow, for later."""
        deadline = time.time() + seconds
        while select.select([self.fd], [], [], max(0, deadline - time.time()))[0]:
            data = os.read(self.fd, 1 << 16)
            self.unseen.append((time.time(), data))
            asked = sorted((data.find(query), it) for query, it in ANSWERS.items() if query in data)
            os.write(self.fd, b"".join(answer for _, answer in asked))
            note(data)
            if time.time() > deadline:
                return

    def shows(self, wanted, limit=60):
        """When the screen came to hold a text, or to satisfy a function of this terminal."""
        holds = wanted if callable(wanted) else lambda _: wanted in self.text()
        deadline = time.time() + limit
        while not holds(self):
            while not self.unseen:
                if time.time() > deadline:
                    raise TimeoutError(f"{wanted!r} is not on the screen:\n{self.text()}")
                self.listen(0.3)
            self.seen_at, data = self.unseen.pop(0)
            self.stream.feed(BEYOND_PYTE.sub(b"", data))
        return self.seen_at

    def answers(self, key):
        """How long after a key the program next writes."""
        self.listen(0.1)
        seen, pressed = len(self.unseen), self.press(key)
        self.listen(0.3)
        return self.unseen[seen][0] - pressed

    def rows(self):
        return ([self.screen.buffer[y][x] for x in range(COLUMNS)] for y in range(LINES))

    def text(self):
        return "\n".join("".join(cell.data for cell in row).rstrip() for row in self.rows())

    def colours(self, text):
        """The colours in which a text is shown."""
        for row in self.rows():
            start = "".join(cell.data or " " for cell in row).find(text)
            if start >= 0:
                return {cell.fg for cell in row[start : start + len(text)]}
        return set()

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.fd)
