"""A version of a test method, as data that a lab can check, sign off and reissue."""

from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, ValidationError, model_validator

from lims.errors import InputError
from lims.i18n import gettext as _
from lims.standards.procedure import Edition, Procedure
from lims.standards.procedures import PROCEDURES
from lims.standards.rounding import plain

Number = Annotated[Decimal, Field(max_digits=15, decimal_places=6), PlainSerializer(plain, when_used="json")]
Interval = Annotated[Number, Field(gt=0)]
Ratio = Annotated[str, Field(pattern=r"^-?[0-9]{1,6}(\.[0-9]{1,9}|/[1-9][0-9]{0,5})?$")]


class Method(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)

    code: str = Field(min_length=1, max_length=60)
    kind: str
    coefficients: dict[str, Ratio]
    moisture_range_pct: tuple[Number, Number] | None
    intervals: dict[str, Interval]
    plausible: dict[str, tuple[Number, Number]]
    defaults: dict[str, str]
    confirmed: tuple[str, ...] = ()
    caveat: str = ""

    @property
    def procedure(self) -> Procedure:
        return PROCEDURES[self.kind]

    @cached_property
    def exact_coefficients(self) -> dict[str, Fraction]:
        return {key: Fraction(value) for key, value in self.coefficients.items()}

    @classmethod
    def from_data(cls, data: Any) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            if cause := first.get("ctx", {}).get("error"):
                raise InputError(str(cause)) from error
            raise InputError(
                _("The method's entry “%(entry)s” is missing or has a value that it cannot take.")
                % {"entry": ".".join(map(str, first["loc"]))}
            ) from error

    def to_data(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @model_validator(mode="after")
    def _fits_its_procedure(self) -> Self:
        if self.kind not in PROCEDURES:
            raise InputError(_("There is no kind of test named “%(kind)s”.") % {"kind": self.kind})
        procedure = self.procedure
        odd = (
            (set(self.coefficients) ^ {each.key for each in procedure.coefficients})
            | (set(self.intervals) ^ set(procedure.properties))
            | (set(self.plausible) - set(procedure.input_by_key) - set(procedure.properties))
            | (set(self.defaults) - set(procedure.input_by_key))
        )
        if odd:
            raise InputError(
                _("These entries are missing or do not belong to this test: %(entries)s.")
                % {"entries": ", ".join(sorted(odd))}
            )
        if procedure.corrected and not self.moisture_range_pct:
            raise InputError(_("State the moisture range in which the correction to 12 per cent is valid."))
        if any(low >= high for low, high in filter(None, [self.moisture_range_pct, *self.plausible.values()])):
            raise InputError(_("The lower end of a range must lie below its upper end."))
        return self


def _published(procedure: Procedure, edition: Edition) -> Method:
    quantities = [*procedure.inputs, *procedure.properties.values()]
    return Method.from_data(
        {
            "code": edition.code,
            "kind": procedure.key,
            "coefficients": {each.key: each.value for each in procedure.coefficients},
            "moisture_range_pct": edition.moisture_range_pct,
            "intervals": {key: each.interval for key, each in procedure.properties.items()},
            "plausible": {each.key: each.plausible for each in quantities if each.plausible},
            "defaults": edition.defaults,
            "confirmed": edition.confirmed,
            "caveat": edition.caveat,
        }
    )


METHODS = {
    edition.code: _published(procedure, edition) for procedure in PROCEDURES.values() for edition in procedure.editions
}
