from django.http import HttpRequest, HttpResponseBase
from django.utils import translation
from django.utils.deprecation import MiddlewareMixin

# The plotting libraries set styles from script; no script is inline or evaluated.
POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


class ContentSecurityPolicy(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        response.setdefault("Content-Security-Policy", POLICY)
        return response


class UserLanguage(MiddlewareMixin):
    """The language in a user's profile wins over the browser's."""

    def process_request(self, request: HttpRequest) -> None:
        if language := getattr(request.user, "language", ""):
            translation.activate(language)
