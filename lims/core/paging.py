"""Paging a table at a cost that does not grow with the table."""

from functools import cached_property
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django_tables2 import RequestConfig, Table

COUNTED_AHEAD = 5000
LAST_PAGE = 1_000_000


class CappedPaginator(Paginator):
    """Counts only some way past the page that is asked for; `is_capped` then says that there is more."""

    wanted = 1

    def page(self, number: Any) -> Page:
        self.wanted = min(max(number, 1), LAST_PAGE)
        page = super().page(min(self.wanted, self.num_pages))
        if isinstance(self.rows, QuerySet):
            # The ids first: with the linked tables joined in, a database may sort every row to find these few.
            start = (page.number - 1) * self.per_page
            keys = list(self.rows.values_list("pk", flat=True)[start : start + self.per_page])
            page.object_list.data = self.rows.filter(pk__in=keys)  # type: ignore[attr-defined]
        return page

    @property
    def rows(self) -> Any:
        return self.object_list.data.data  # type: ignore[attr-defined]

    @cached_property
    def cap(self) -> int:
        return (self.wanted * self.per_page // COUNTED_AHEAD + 1) * COUNTED_AHEAD

    @cached_property
    def count(self) -> int:
        rows = self.rows
        return rows.order_by().values("pk")[: self.cap].count() if isinstance(rows, QuerySet) else len(rows)

    @property
    def is_capped(self) -> bool:
        return self.count == self.cap


def page_asked_for(request: HttpRequest, parameter: str = "page") -> int:
    number = request.GET.get(parameter, "")[:9]
    return max(int(number), 1) if number.isdecimal() else 1


def sort_and_page(table: Table, request: HttpRequest, per_page: int) -> None:
    """The size of a page is not the visitor's to choose."""
    RequestConfig(request, paginate=False).configure(table)
    table.paginate(CappedPaginator, per_page, page_asked_for(request, table.prefixed_page_field))
