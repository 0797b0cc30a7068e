"""A stand-in for the network that gives prepared replies, for the faults that no simulator would make."""

import json
from urllib.parse import parse_qs, urlsplit

import requests
from requests.adapters import BaseAdapter

from maasflow.maas import connect, find_credentials

URL = "http://127.0.0.1:5240/MAAS"
KEY = "Consumer0123456789:Token0123456789abc:Secret0123456789abcdef"
ADMIN = {"username": "admin", "is_superuser": True}


def reply(body="", status=200, **headers):
    response = requests.Response()
    response.status_code = status
    response.headers.update({name.replace("_", "-"): value for name, value in headers.items()})
    response._content = (body if isinstance(body, str) else json.dumps(body)).encode()
    return response


def record(system_id="abc123", status="Ready", **fields):
    return {"system_id": system_id, "hostname": f"host-{system_id}", "status_name": status, **fields}


def event(number, title="Script", text="", node="abc123"):
    return {"id": number, "node": node, "type": title, "description": text}


def query(request):
    return parse_qs(urlsplit(request.url).query, keep_blank_values=True)


def form(request):
    return parse_qs(request.body or "", keep_blank_values=True)


class Script(BaseAdapter):
    """Gives its replies in order, the last for ever. One may be an error, JSON, or a function of the request."""

    def __init__(self, *replies, key=KEY, url=URL, **options):
        self.replies = list(replies)
        self.sent = []
        self.slept = []
        options.setdefault("sleep", self.slept.append)
        self.maas = connect(find_credentials(url, key), now=lambda: sum(self.slept), adapter=self, **options)

    def send(self, request, **options):
        assert all(options["timeout"])
        self.sent.append(request)
        answer = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        answer = answer(request) if callable(answer) else answer
        if isinstance(answer, Exception):
            raise answer
        return answer if isinstance(answer, requests.Response) else reply(json.dumps(answer))

    def close(self):
        pass
