"""The account of a reading: what became of every part of a file, what was assumed, and what only the user can say."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from lims.errors import InputError
from lims.i18n import gettext as _
from lims.sheets.choices import SheetChoices
from lims.sheets.places import Place


class Use(StrEnum):
    HEADER = "header"  # Also a row of units.
    AXIS = "axis"
    SPECTRA = "spectra"
    FIELDS = "fields"  # Codes, reference values, measurements: whatever a column's role makes of it.
    CONSTANT = "constant"  # One value for the whole table, such as a span above the header.
    LEFT_OUT = "left_out"

    @property
    def label(self) -> str:
        return {
            Use.HEADER: _("Header"),
            Use.AXIS: _("Wavelengths"),
            Use.SPECTRA: _("Spectra"),
            Use.FIELDS: _("Codes and values"),
            Use.CONSTANT: _("Value for every row"),
            Use.LEFT_OUT: _("Left out"),
        }[self]


@dataclass(frozen=True)
class Part:
    place: Place
    use: Use
    reason: str = ""  # Why it is left out, as a sentence.
    looks_like_data: bool = False  # Then storing waits until the user leaves it out, or takes it.
    name: str = ""  # Of a field: its name among the table's columns.
    taken_by: SheetChoices | None = None  # The choice that reads a part which is left out, if there is one.


@dataclass(frozen=True)
class Assumption:
    text: str  # A sentence with the value.
    choice: str = ""  # The name of the choice that overrules it.


@dataclass(frozen=True)
class Answer:
    label: str
    choices: SheetChoices  # To be `merged` into the earlier ones.


@dataclass(frozen=True)
class Question:
    text: str
    choice: str = ""  # The name of the choice that settles it.
    answers: tuple[Answer, ...] = ()  # Empty where the user has to type the answer.


@dataclass
class Account:
    """A later part overrules an earlier one where they overlap, so a reader names the whole before its exceptions."""

    parts: list[Part] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    found: SheetChoices = field(default_factory=SheetChoices)  # The layout that was read, to fill a form with.

    def use(self, places: Iterable[Place], use: Use, name: str = "") -> None:
        self.parts += [Part(place, use, name=name) for place in places]

    def leave_out(
        self,
        places: Iterable[Place],
        reason: str,
        *,
        looks_like_data: bool = False,
        taken_by: SheetChoices | None = None,
    ) -> None:
        self.parts += [Part(place, Use.LEFT_OUT, reason, looks_like_data, taken_by=taken_by) for place in places]

    def extend(self, other: "Account") -> None:
        self.parts += other.parts
        self.assumptions += [each for each in other.assumptions if each not in self.assumptions]
        self.questions += other.questions

    def part_at(self, worksheet: str, row: int, column: int) -> Part | None:
        return next((part for part in reversed(self.parts) if part.place.holds(worksheet, row, column)), None)

    @property
    def left_out(self) -> list[Part]:
        return [part for part in self.parts if part.use is Use.LEFT_OUT]

    def open_questions(self, choices: SheetChoices) -> list[Question]:
        """What storing waits for: the reader's questions, and one for each kind of data that it left out unbidden."""
        waiting: dict[tuple[str, SheetChoices | None], list[Place]] = {}
        for part in self.left_out:
            if part.looks_like_data and not choices.leaves_out(part.place):
                waiting.setdefault((part.reason, part.taken_by), []).append(part.place)
        return self.questions + [_left_out_question(places, *why) for why, places in waiting.items()]

    def sentences(self) -> list[str]:
        """What must be said where the sheet itself is not shown."""
        return [each.text for each in self.assumptions] + [each.text for each in self.open_questions(SheetChoices())]

    def as_json(self, choices: SheetChoices) -> dict[str, Any]:
        return {
            "found": self.found.as_json(),
            "parts": [
                {"place": str(part.place), "use": part.use.value}
                | {key: value for key in ("name", "reason", "looks_like_data") if (value := getattr(part, key))}
                for part in self.parts
            ],
            "assumptions": [{"text": each.text, "choice": each.choice} for each in self.assumptions],
            "questions": [
                {
                    "text": question.text,
                    "choice": question.choice,
                    "answers": [{"label": each.label, "choices": each.choices.as_json()} for each in question.answers],
                }
                for question in self.open_questions(choices)
            ],
        }


def described(places: list[Place]) -> str:
    return _(", ").join(place.label for place in places[:6]) + ("…" if places[6:] else "")


def _left_out_question(places: list[Place], reason: str, taken_by: SheetChoices | None) -> Question:
    answers = [Answer(_("Leave it out"), SheetChoices(leave_out=tuple(places)))]
    if taken_by:
        answers.append(Answer(_("Read it too"), taken_by))
    text = _("This looks like data, but is not read: %(places)s. %(reason)s")
    return Question(text % {"places": described(places), "reason": reason}, "leave_out", tuple(answers))


class Undecided(InputError):
    """No reading can be trusted until the user answers. The question is the last one of the account."""

    def __init__(self, question: Question, account: Account | None = None) -> None:
        super().__init__(question.text)
        self.account = account or Account()
        self.account.questions.append(question)
