from typing import Any

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.utils.translation import gettext as _
from rest_framework import exceptions, status
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error
from rest_framework.views import exception_handler

from lims.core.history import GoneError
from lims.errors import ConflictError, InputError


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    """The errors that pages show in a form are 400 or 409 here."""
    if isinstance(error, ObjectDoesNotExist):
        error = GoneError()
    if isinstance(error, InputError):
        code = status.HTTP_409_CONFLICT if isinstance(error, ConflictError) else status.HTTP_400_BAD_REQUEST
        return Response({"detail": str(error)}, code)
    if isinstance(error, RecursionError):
        error = exceptions.ParseError(_("The request is nested too deeply."))
    if isinstance(error, ValidationError):
        error = exceptions.ValidationError(as_serializer_error(error))
    return exception_handler(error, context)
