from django.utils import timezone, translation
from django.utils.translation import gettext as _

from lims.core import display
from lims.core.models import Record, User

from . import describing
from .models import ModelVersion, Status


def card_pdf(user: User, version: ModelVersion) -> tuple[bytes, str]:
    """Content and file name."""
    from analysis.studies.reports.exports import printed
    from lims.printing import Document, Facts, Heading, Notice, Paragraph

    from .sections import card_sections

    def facts(pairs: describing.Facts) -> Facts:
        return Facts(
            [(str(label), str(value if isinstance(value, Record) else display.value(value))) for label, value in pairs]
        )

    outdated = _("Records that %(model)s rests on have changed since. Rebuild it.") % {"model": version}
    if version.status == Status.RETIRED:
        outdated = _("Records that %(model)s rests on have changed since.") % {"model": version}
    blocks = [
        *([Notice(outdated)] if version.is_outdated else []),
        Heading(_("Scope")),
        facts(describing.scope(version)),
        Heading(_("Standing")),
        facts([(_("Status"), version.get_status_display()), *describing.standing(version)]),
        Heading(_("Accuracy")),
        *printed(card_sections(user, version)),
        Heading(_("Limits")),
        *map(Paragraph, describing.limits(version)),
        Heading(_("Provenance")),
        facts([*describing.provenance(version), *describing.former_digest(version)]),
    ]
    document = Document(
        _("Model card: %(model)s") % {"model": version},
        blocks,
        subtitle=str(version.project),
        footer=f"Xylolab · {version} · {timezone.localdate()}",
        stamp=_("Simulated data") if version.simulated else "",
        language=translation.get_language() or "en",
    )
    return document.pdf(), f"{version}-card.pdf"
