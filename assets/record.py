#!/usr/bin/env python3
"""Remakes assets/demo.gif by playing `briefdeck demo` in a private tmux server.

    cargo build && python3 assets/record.py target/debug/briefdeck

It needs tmux, Pillow and the DejaVu Sans Mono font.
"""

import functools
import os
import re
import subprocess
import sys
import tempfile
import time
import unicodedata
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

COLUMNS, ROWS = 120, 30
WIDTH, HEIGHT, MARGIN = 9, 18, 10
INK, PAPER = (213, 218, 227), (23, 27, 34)
ANSI = ["#171b22", "#f2837f", "#7fcf8e", "#e8c06a", "#82bcf5", "#c9a2f2", "#72d0cb", "#d5dae3"]

# Each line's arms: left, right, up, down. Drawn by hand, they meet with no gap.
LINES = {"─": "lr", "│": "ud", "╭": "rd", "╮": "ld", "╰": "ru", "╯": "lu", "├": "udr", "┤": "udl"}


@functools.cache
def font(bold, italic):
    style = "Bold" * bold + "Oblique" * italic
    return ImageFont.truetype(f"DejaVuSansMono{'-' * bool(style)}{style}.ttf", 15)


def cells(screen):
    """Yields the column, row, character and style of each cell that tmux captured."""
    style = {}
    for y, line in enumerate(screen.split("\n")):
        x = 0
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                yield x, y, character, style
                x += 1 + (unicodedata.east_asian_width(character) == "W")
            else:
                style = restyled(style, [int(code or 0) for code in codes.split(";")])


def restyled(style, codes):
    style, codes = dict(style), iter(codes)
    for code in codes:
        side = "ink" if code // 10 in (3, 9) else "paper"
        if code == 0:
            style = {}
        elif code < 10:
            style[code] = True
        elif code in (38, 48) and next(codes) == 2:
            style[side] = (next(codes), next(codes), next(codes))
        elif code in (38, 48):
            style[side] = ANSI[next(codes) % 8]
        elif code in (39, 49):
            style.pop(side, None)
        elif code >= 30:
            style[side] = ANSI[code % 10]
    return style


def picture(screen, columns=COLUMNS, rows=ROWS):
    image = Image.new("RGB", (columns * WIDTH + 2 * MARGIN, rows * HEIGHT + 2 * MARGIN), PAPER)
    draw, letters = ImageDraw.Draw(image), []
    for x, y, character, style in cells(screen):
        ink, paper = style.get("ink", INK), style.get("paper", PAPER)
        if style.get(7):
            ink, paper = paper, ink
        x, y = MARGIN + x * WIDTH, MARGIN + y * HEIGHT
        wide = unicodedata.east_asian_width(character) == "W"
        draw.rectangle((x, y, x + WIDTH * (1 + wide) - 1, y + HEIGHT - 1), paper)
        letters.append((x, y, character, ink, style))
    for x, y, character, ink, style in letters:
        cx, cy = x + WIDTH // 2, y + HEIGHT // 2
        ends = {"l": (x, cy), "r": (x + WIDTH, cy), "u": (cx, y), "d": (cx, y + HEIGHT)}
        for arm in LINES.get(character, ""):
            draw.line((cx, cy, *ends[arm]), ink)
        if character not in LINES:
            draw.text((x, y), character, ink, font(bool(style.get(1)), bool(style.get(3))))
    return image


class Recording:
    def __init__(self, program, home):
        self.socket = home / "tmux"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
        self.frames = []
        settings = home / ".config/briefdeck/config.toml"
        settings.parent.mkdir(parents=True)
        settings.write_text('theme = "dark"\n')
        self.tmux("new", "-d", "-x", COLUMNS, "-y", ROWS, "-c", home, program, "demo")

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-S", self.socket, *arguments]
        return subprocess.run(list(map(str, command)), env=self.env, capture_output=True, text=True).stdout

    def film(self, milliseconds):
        screen = self.tmux("capture-pane", "-p", "-e", "-N")
        if self.frames and self.frames[-1][0] == screen:
            self.frames[-1][1] = min(self.frames[-1][1] + milliseconds, 3500)
        else:
            self.frames.append([screen, milliseconds])

    def until(self, text):
        """Films until the screen shows the text."""
        deadline = time.monotonic() + 90
        while text not in (screen := self.tmux("capture-pane", "-p")):
            assert time.monotonic() < deadline, f"the screen never showed {text!r}:\n{screen}"
            time.sleep(0.25)
            if "briefdeck" in screen:
                self.film(250)

    def step(self, keys, shows, milliseconds):
        for key in keys:
            self.tmux("send-keys", key)
            time.sleep(0.2)
        self.until(shows)
        time.sleep(0.3)
        self.film(milliseconds)

    def save(self, path):
        pictures = [picture(screen) for screen, _ in self.frames]
        sample = Image.new("RGB", (pictures[0].width, pictures[0].height * len(pictures)))
        for number, one in enumerate(pictures):
            sample.paste(one, (0, number * one.height))
        palette = sample.quantize(255, Image.Quantize.FASTOCTREE)
        first, *rest = [one.quantize(palette=palette, dither=Image.Dither.NONE) for one in pictures]
        first.save(path, save_all=True, append_images=rest, duration=[ms for _, ms in self.frames], loop=0)


def play(recording):
    step = recording.step
    step([], "◆3", 2000)
    # A claim that the rerun contradicts goes back, with a comment.
    step(["3"], "FAIL  many words", 3500)
    step(["]", "j", "c"], "Comment on", 400)
    for word in "This replaces only the first space.".split():
        step([f"{word} "], word, 150)
    step(["C-s"], "✎", 1200)
    step(["r"], "Checks that failed", 3000)
    step(["C-s"], "shipping()", 1500)
    # Work that is verified lands.
    step(["r", "C-s"], "VERIFIED", 2500)
    step(["a"], "Land #1", 1500)
    step(["y"], "Landed #1", 1000)
    step(["2"], "◆2", 1500)
    step(["3"], "VERIFIED", 2000)
    # Two failures make the brief the suspect.
    step(["a", "y"], "ESCALATED", 4000)
    step(["1"], "Scope", 500)
    step(["C-t"], "red on the base", 3000)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        recording = Recording(Path(sys.argv[1]).resolve(), Path(home))
        try:
            play(recording)
        finally:
            recording.tmux("kill-server")
            time.sleep(1)
        recording.save(Path(__file__).with_name("demo.gif"))
