from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.generic import TemplateView

from lims.core.views import SignedIn
from lims.jobs.models import Worker

from . import search


class Home(SignedIn, TemplateView):
    template_name = "portal/home.html"


class Search(SignedIn, TemplateView):
    template_name = "portal/search.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        text = request.GET.get("q", "").replace("\0", "").strip()[:200]
        if specimen := search.labelled_specimen(self.user, text):
            return redirect(specimen)
        matches = search.find(self.user, text) if text else []
        return super().get(request, title=_("Search"), search_text=text, matches=matches)


@login_not_required
def health(request: HttpRequest) -> JsonResponse:
    try:
        workers = Worker.objects.alive().count()
    except DatabaseError:
        return JsonResponse({"database": False}, status=503)
    return JsonResponse({"database": True, "workers": workers}, status=200 if workers else 503)
