"""An import into a lab on another computer, through its API."""

import io
import json
import time
import zipfile
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import Request, urlopen

from django.utils.crypto import get_random_string
from django.utils.translation import gettext as _

from lims.errors import InputError

from .staging import Files

TIMEOUT_SECONDS = 600
POLL_SECONDS = 0.5


class RemoteLab:
    def __init__(self, url: str, token: str) -> None:
        if urlsplit(url).scheme not in ("http", "https"):
            raise InputError(_("Give the server's whole address, such as https://lab.example.org."))
        if not token:
            raise InputError(_("Set XYLOLAB_TOKEN to one of your API tokens."))
        self.url, self.token = url.rstrip("/"), token

    def call(self, method: str, path: str, body: bytes | None = None, content_type: str = "application/json") -> Any:
        request = Request(f"{self.url}/api/{path}", body, {"Content-Type": content_type}, method=method)
        # A redirect must not carry the token to another host.
        request.add_unredirected_header("Authorization", f"Token {self.token}")
        try:
            with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                return json.loads(response.read() or "null")
        except HTTPError as error:
            answer = error.read().decode("utf-8", "replace") if "json" in error.headers.get_content_type() else ""
            cause = f"{error.code} {answer or error.reason}"
            raise InputError(_("%(server)s refused: %(cause)s") % {"server": self.url, "cause": cause}) from error
        except (OSError, HTTPException, ValueError) as error:
            message = _("No Xylolab answers at %(server)s: %(cause)s")
            raise InputError(message % {"server": self.url, "cause": error}) from error

    def upload(self, project: str, name: str, files: Files, choices: dict[str, Any]) -> dict[str, Any]:
        """The preview. The files travel as one zip, which keeps their folders."""
        if not (projects := self.call("GET", f"projects/?{urlencode({'name': project})}")["results"]):
            raise InputError(_("There is no project “%(name)s”.") % {"name": project})
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for path, content in files:
                archive.writestr(path, content)
        boundary, label = get_random_string(40), "".join(each for each in name if each.isprintable() and each != '"')
        parts = {
            'name="project"': str(projects[0]["id"]).encode(),
            'name="choices"': json.dumps(choices).encode(),
            f'name="files"; filename="{label or "scans"}"': packed.getvalue(),
        }
        body = b"".join(
            b"%s%s\r\n" % (f"--{boundary}\r\nContent-Disposition: form-data; {field}\r\n\r\n".encode(), content)
            for field, content in parts.items()
        )
        content_type = f"multipart/form-data; boundary={boundary}"
        return self.call("POST", "scan-imports/", body + f"--{boundary}--\r\n".encode(), content_type)

    def discard(self, upload_id: int) -> None:
        self.call("DELETE", f"scan-imports/{upload_id}/")

    def store(self, upload_id: int) -> None:
        # A sheet of records is stored at once.
        if not (job_id := self.call("POST", f"scan-imports/{upload_id}/commit/")["job"]):
            return
        while (job := self.call("GET", f"jobs/{job_id}/"))["status"] in ("queued", "running"):
            time.sleep(POLL_SECONDS)
        if job["status"] != "done":
            self.discard(upload_id)
            raise InputError(job["error"] or _("The job was cancelled."))
