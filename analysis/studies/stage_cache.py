"""The cache of costly steps lives in the database, where the workers of every host can reach it."""

from datetime import timedelta

from django.utils import timezone

from .models import CachedStage

KEPT_FOR = timedelta(days=7)
MOST_STAGES = 2000


class DatabaseStore:
    def get(self, key: str) -> bytes | None:
        content = CachedStage.objects.filter(key=key).values_list("content", flat=True).first()
        return None if content is None else bytes(content)

    def put(self, key: str, content: bytes) -> None:
        CachedStage.objects.bulk_create([CachedStage(key, content)], ignore_conflicts=True)


def prune() -> None:
    times = CachedStage.objects.order_by("-created_at").values_list("created_at", flat=True)
    oldest_kept = max([timezone.now() - KEPT_FOR, *times[MOST_STAGES : MOST_STAGES + 1]])
    CachedStage.objects.filter(created_at__lte=oldest_kept).only("key").delete()
