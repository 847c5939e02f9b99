"""`starlace label`."""

import shutil
import string
from typing import TYPE_CHECKING, Annotated, Any

import typer

from starlace.cli.keyboard import Keyboard
from starlace.cli.options import Folder, Threads
from starlace.cli.output import cell, counted, plain
from starlace.cli.question import print_question

if TYPE_CHECKING:
    from starlace.workspace import Workspace

NEW, SKIP, UNDO, AUDIT, QUIT = _COMMANDS = "n", "s", "u", "a", "q"
_KEYS = [key for key in "1234567890" + string.ascii_lowercase if key not in _COMMANDS]


def label(
    folder: Folder,
    classes: Annotated[
        list[str] | None, typer.Option("--class", metavar="NAME", help="Give a class a key now. Repeatable.")
    ] = None,
    audit: Annotated[
        bool, typer.Option("--audit", help="Ask about random rows, to measure accuracy.")
    ] = False,
    threads: Threads = None,
) -> None:
    """Ask about the rows that teach the most, one key an answer."""
    from starlace.workspace import Workspace

    Session(Workspace.open(folder, threads=threads), classes or [], audit).run()


class Session:
    def __init__(self, workspace: "Workspace", classes: list[str], audit: bool) -> None:
        self._workspace, self._auditing = workspace, audit
        self._keyboard = Keyboard()
        self._keys: dict[str, str] = {}  # a class keeps its key for the whole session
        self._named = [name.strip() for name in classes if name.strip()]
        self._asked: dict[Any, bool] = {}  # whether each row was asked about in an audit
        self._again: list[Any] = []  # the row whose answer was just undone
        self._generation = 0
        self._done = False

    def run(self) -> None:
        while not self._done:
            self._generation = self._workspace.version[0]
            ids, self._again = self._again or self._workspace.suggest(1, audit=self._auditing), []
            self._assign_keys()
            if ids:
                self._asked[ids[0]] = self._auditing
                guess = print_question(self._workspace, ids[0], blind=self._auditing)
                self._ask(ids[0], guess)
            else:
                self._ask_at_the_end()
        labelled = self._workspace.frame([self._workspace.names.label]).to_series().count()
        _say(f"{counted(labelled, 'row')} labelled, all saved. {self._accuracy()}")

    def _ask(self, id: Any, guess: str | None) -> None:
        choices = [f"[{key}] {cell(name, 30)}" for key, name in self._keys.items()]
        choices += [f"[Enter] accept {cell(guess, 30)}"] if guess else []
        _say_wrapped(choices)
        mode = "end the audit" if self._auditing else "audit"
        _say_wrapped(["[n] new class", "[s] skip", "[u] undo", f"[a] {mode}", "[q] quit"])
        while not self._obey(self._keyboard.answer(), id, guess):
            pass

    def _ask_at_the_end(self) -> None:
        _say("\nNo row is left to ask about.\n[u] undo   [q] quit")
        if self._keyboard.answer() == UNDO:
            self._undo()
        else:
            self._done = True

    def _obey(self, answer: str | None, id: Any, guess: str | None) -> bool:
        """Act on an answer, and say whether it was one."""
        if answer is None or answer == QUIT:
            self._done = True
        elif answer == UNDO:
            self._undo()
        elif answer == AUDIT:
            self._auditing = not self._auditing
        elif answer == SKIP:
            self._save(id, None)
        elif name := self._class_of(answer, guess):
            self._save(id, name)
        else:
            _say("Press one of the keys in brackets.")
            return False
        return True

    def _save(self, id: Any, name: str | None) -> None:
        if self._workspace.recipe.numbered and self._workspace.version[0] != self._generation:
            _say("Not saved: the workspace was rebuilt just now, and row numbers may have moved.")
        elif name is None:
            self._workspace.skip([id])
            _say(f"Skipped {cell(id)}.")
        else:
            self._workspace.teach([id], [name], audit=self._auditing)
            _say(f"Saved {cell(id)} as {cell(name)}. {self._accuracy() if self._auditing else ''}")

    def _class_of(self, answer: str, guess: str | None) -> str | None:
        if answer == NEW:
            print("Class name: ", end="", flush=True)
            return self._keyboard.line()
        if self._keyboard.is_terminal:
            return self._keys.get(answer) if answer else guess
        # A line of a pipe may also spell a class out. An empty one is too easily there by accident.
        return answer if answer in self._keys.values() else self._keys.get(answer, answer)

    def _undo(self) -> None:
        from starlace.workspace.store.journal import BatchError

        try:
            ids = self._workspace.undo(batches=False)
        except BatchError as error:
            _say(f"{error} 'starlace labels DIR --undo' does that.")
            return
        _say(
            f"Took back the answer for {cell(ids[0]) or 'a row that has gone'}."
            if ids
            else "There is nothing to undo."
        )
        if ids and ids[0] in self._asked:  # a row that was chosen must not come back as a random one
            self._again, self._auditing = ids[:1], self._asked[ids[0]]

    def _assign_keys(self) -> None:
        """A class that is spelt as one key gets that key, and any other the first free one."""
        keyed = set(self._keys.values())
        new = [name for name in dict.fromkeys([*self._named, *self._workspace.classes]) if name not in keyed]
        for name in sorted(new, key=lambda name: name not in _KEYS):
            if free := [key for key in _KEYS if key not in self._keys]:
                self._keys[name if name in free else free[0]] = name

    def _accuracy(self) -> str:
        audit = self._workspace.accuracy()
        if audit is None:
            return ""
        return (
            f"The audit has {audit.correct:,} of {audit.asked:,} right: {audit.accuracy:.0%}"
            f" (95% interval {audit.low:.0%} to {audit.high:.0%})."
        )


def _say(text: str) -> None:
    print(plain(text, keep="\n").rstrip(), flush=True)


def _say_wrapped(choices: list[str]) -> None:
    lines, width = [""], shutil.get_terminal_size().columns
    for choice in choices:
        if lines[-1] and len(lines[-1]) + len(choice) > width:
            lines.append("")
        lines[-1] += choice + "   "
    for line in filter(None, lines):
        _say(line)
