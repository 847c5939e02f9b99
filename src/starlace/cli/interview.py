"""The questions and answers of `starlace label`."""

import secrets
import shutil
from typing import TYPE_CHECKING, Any, NamedTuple

from starlace.cli.keyboard import Keyboard
from starlace.cli.output import cell, plain
from starlace.cli.question import print_question
from starlace.errors import InputError
from starlace.tables.columns import counted

if TYPE_CHECKING:
    from starlace.workspace import Workspace

NEW, SKIP, UNDO, AUDIT, QUIT, RENAME, LIST, YES = "n", "s", "u", "a", "q", "=", "?", "y"
_SHOWN = 12  # with more classes than this, the likeliest are shown


class Question(NamedTuple):
    id: Any
    auditing: bool
    generation: int
    label: str | None = None  # the one that is under review
    guess: str | None = None


class Interview:
    def __init__(
        self, workspace: "Workspace", classes: list[str], find: str | None, review: bool, audit: bool
    ) -> None:
        self._workspace, self._keyboard = workspace, Keyboard()
        self._find, self._reviewing, self._auditing = find and find.strip(), review, audit
        self._who = f"terminal-{secrets.token_hex(4)}"
        self._named = [name.strip() for name in classes if name.strip()]
        self._steps: list[Question | str] = []  # to undo: each answer, and each renamed class's old name
        self._again: list[Any] = []  # the row whose answer was just undone
        self._offered: dict[str, str] = {}  # each class's key when the question was put
        self._done = False

    def run(self) -> None:
        if self._find is not None:
            self._find = self._confirmed(self._find)
            if self._find is None:
                return
            self._named.append(self._find)
        try:
            while not self._done:
                self._next()
        finally:
            self._workspace.release(self._who)
        labelled = self._workspace.frame([self._workspace.names.label]).to_series().count()
        _say(f"{counted(labelled, 'row')} labelled, all saved. {self._hit_rate()}{self._accuracy()}")

    def _next(self) -> None:
        workspace, generation = self._workspace, self._workspace.version[0]
        self._keys()  # the class that is sought may have a new name
        mode: dict[str, Any] = (
            {"audit": True} if self._auditing else {"find": self._find, "review": self._reviewing}
        )
        ids, self._again = self._again or workspace.suggest(1, who=self._who, **mode), []
        if not ids:
            _say(f"\nNo {'suspect label' if mode.get('review') else 'row'} is left to ask about.")
            _say("[u] undo   [q] quit")
            self._obey(UNDO if self._keyboard.answer() == UNDO else QUIT, Question(None, False, generation))
            return
        label = workspace.frame([workspace.names.label], ids).item() if mode.get("review") else None
        guess = print_question(workspace, ids[0], blind=self._auditing, reviewing=label is not None)
        question = Question(ids[0], self._auditing, generation, label, guess)
        self._offer(question)
        while not self._obey(self._answer(), question):
            pass

    def _offer(self, question: Question) -> None:
        keys = self._offered = self._keys()
        names = list(keys)
        if len(names) > _SHOWN and not question.auditing:  # an audit must not give the guess away
            likely = [] if question.label else self._workspace.likely_classes(question.id)
            names = list(dict.fromkeys([*filter(None, [question.label, question.guess]), *likely, *names]))
        choices = _choices({name: keys[name] for name in names[:_SHOWN] if name in keys})
        choices += [f"[{LIST}] all {len(names):,} classes"] * (len(names) > _SHOWN)
        if default := question.label or question.guess:
            choices.append(f"[Enter] {'keep' if question.label else 'accept'} {cell(default, 60)}")
        _say_wrapped(choices)
        mode = "end the audit" if self._auditing else "audit"
        _say_wrapped(["[n] new class", "[=] rename", "[s] skip", "[u] undo", f"[a] {mode}", "[q] quit"])

    def _keys(self) -> dict[str, str]:
        """The keys as they are now: anybody may have renamed a class since they were offered."""
        by_key = {key: name for name, key in self._workspace.class_keys().items()} if self._offered else {}
        for name in self._named:
            self._follow(name, by_key.get(self._offered.get(name, ""), name))
        return self._workspace.class_keys(self._named)

    def _answer(self) -> str | None:
        """The next key, or both characters of a key that has two."""
        answer = self._keyboard.answer()
        if not (self._keyboard.is_terminal and answer and answer.isupper()):
            return answer
        goes_on = any(key[0] == answer for key in self._keys().values())
        return answer + (self._keyboard.answer() or "") if goes_on else answer

    def _obey(self, answer: str | None, question: Question) -> bool:
        """Act on an answer, and say whether the question is over."""
        try:
            if answer is None or answer == QUIT:
                self._done = True
            elif answer == UNDO:
                self._undo()
            elif answer == AUDIT:
                self._auditing = not self._auditing
            elif answer == RENAME:
                self._ask_to_rename()
            elif answer == LIST:
                _say_wrapped(_choices(dict(sorted(self._keys().items()))))
                return False
            elif answer == SKIP:
                self._save(question, None)
            elif name := self._class_of(answer, question):
                self._save(question, name)
            else:
                _say("Press one of the keys in brackets.")
                return False
        except InputError as error:
            _say(f"Not saved. {error}")
        return True

    def _save(self, question: Question, name: str | None) -> None:
        workspace, id = self._workspace, question.id
        if workspace.recipe.numbered and workspace.version[0] != question.generation:
            _say("Not saved: the workspace was rebuilt just now, and row numbers may have moved.")
            return
        if name is None:
            workspace.skip([id], who=self._who)
            _say(f"Skipped {cell(id)}.")
        else:
            earlier = workspace.teach([id], [name], audit=question.auditing, who=self._who).get(id)
            so_far = self._accuracy() if question.auditing else self._hit_rate()
            _say(f"Saved {cell(id)} as {cell(name)}. {so_far}")
            if earlier != question.label and earlier is not None:
                back = "" if earlier == name else " Press u to put that back."
                _say(f"Somebody else had already answered {cell(id)}, with {cell(earlier)}.{back}")
        self._steps.append(question)

    def _class_of(self, answer: str, question: Question) -> str | None:
        if answer == NEW:
            return self._confirmed(self._typed("Class name: "))
        keys = self._keys()
        by_key = {key: name for name, key in keys.items()}
        if self._keyboard.is_terminal:
            key = answer or self._offered.get(question.label or question.guess or "", "")
            if key in self._offered.values() and key not in by_key:
                raise InputError("Somebody has just merged that class into another, or emptied it.")
            return by_key.get(key)
        # A line of a pipe may also spell a class out. An empty one is too easily there by accident.
        return answer if answer in keys else by_key.get(answer) or self._confirmed(answer)

    def _confirmed(self, name: str | None) -> str | None:
        """The class that was meant, once a near miss has been queried. None if the question was put aside."""
        if name is None or not (name and (near := self._workspace.near_classes(name, self._named))):
            return name
        _say(f"There is no class {cell(name)}. Did you mean {cell(near[0])}?")
        _say_wrapped(
            [
                "[y] yes",
                f"[n] no, {cell(name, 40)} is a new class",
                "[=] rename that class so",
                "[other] back",
            ]
        )
        answer = self._keyboard.answer()
        if answer == RENAME:
            self._rename(near[0], name)
        elif answer != NEW:
            return near[0] if answer == YES else None
        return name

    def _ask_to_rename(self) -> None:
        keys = self._keys()
        if not (old := self._typed("Rename which class (its name or key)? ")):
            return
        old = old if old in keys else next((name for name, key in keys.items() if key == old), old)
        if not (new := self._typed(f"New name for {cell(old)}: ")):
            return
        if merge := new != old and new in self._workspace.classes:
            _say(f"{cell(new)} is a class already. Merge {cell(old)} into it?   [y] yes   [n] no")
            if self._keyboard.answer() != YES:
                return
        self._rename(old, new, merge)

    def _rename(self, old: str, new: str, merge: bool = False) -> None:
        count = self._workspace.rename_class(old, new, merge=merge, who=self._who)
        self._steps.append(old)
        self._follow(old, new)
        _say(f"{cell(old)} is now {cell(new)}, in {counted(count, 'row')}.")

    def _follow(self, old: str, new: str) -> None:
        self._named = [new if name == old else name for name in self._named]
        self._find = new if self._find == old else self._find

    def _undo(self) -> None:
        ids = self._steps and self._workspace.undo(who=self._who)
        if not ids:
            _say("This terminal has nothing to undo. 'starlace labels DIR --undo' takes back anybody's step.")
        elif isinstance(step := self._steps.pop(), Question):
            _say(f"Took back the answer for {'a row that has gone' if ids[0] is None else cell(ids[0])}.")
            if step.id in ids:  # a row that was chosen must not come back as a random one
                self._again, self._auditing = [step.id], step.auditing
        else:
            _say(f"Took that back: {cell(step)} has its name again, in {counted(len(ids), 'row')}.")

    def _typed(self, prompt: str) -> str | None:
        print(prompt, end="", flush=True)
        return self._keyboard.line()

    def _hit_rate(self) -> str:
        found = self._find and self._workspace.hit_rate(self._find)
        return (
            f"Hit rate for {cell(self._find)}: {found.hits:,} of {found.asked:,} ({found.rate:.0%}). "
            if found
            else ""
        )

    def _accuracy(self) -> str:
        audit = self._workspace.accuracy()
        if audit is None:
            return ""
        return (
            f"The audit has {audit.correct:,} of {audit.asked:,} right: {audit.accuracy:.0%}"
            f" (95% interval {audit.low:.0%} to {audit.high:.0%})."
        )


def _choices(keys: dict[str, str]) -> list[str]:
    return [f"[{key}] {cell(name, 60)}" for name, key in keys.items()]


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
