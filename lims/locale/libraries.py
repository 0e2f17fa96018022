"""Messages that libraries show to users but lack under "zh-hans". They stand here only to be extracted."""

from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext_lazy

AXES = [_("Account locked: too many login attempts. Please try again later.")]
DJANGO = [
    _("%(model)s instance with %(field)s %(value)r is not a valid choice."),
    ngettext_lazy(
        "This password is too short. It must contain at least %d character.",
        "This password is too short. It must contain at least %d characters.",
    ),
]
# Its own translation is filed under "zh_CN", where Django does not look.
DJANGO_FILTER = [
    _("All"),
    _("Multiple values may be separated by commas."),
    _("contains"),
    _("is greater than or equal to"),
    _("is in"),
    _("is less than or equal to"),
    _("is null"),
]
REST_FRAMEWORK = [_("A valid biginteger is required."), _("Integer value too large to convert to float")]
