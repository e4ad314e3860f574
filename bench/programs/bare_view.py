"""python bare_view.py DATA: the least that Django under Daphne can do to store a request.

One view makes one insert, with no middleware, into the database of the server that has that data
folder, under that server's own settings for it. It prints its port.
"""

import sys
from pathlib import Path

from daphne.server import Server
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.db import connection
from django.http import HttpRequest, JsonResponse
from django.urls import path

from workbench.config.settings import sqlite


def store(request: HttpRequest) -> JsonResponse:
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO bare (body) VALUES (%s)", [request.body.decode()])
        return JsonResponse({"id": cursor.lastrowid})


class Announcing(Server):  # type: ignore[misc]
    def listen_success(self, port: object) -> None:
        super().listen_success(port)
        print(self.listening_addresses[0][1], flush=True)


urlpatterns = [path("", store)]

settings.configure(
    DATABASES={"default": sqlite(Path(sys.argv[1]))},
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["127.0.0.1"],
)
application = get_asgi_application()
with connection.cursor() as cursor:
    cursor.execute("CREATE TABLE bare (id INTEGER PRIMARY KEY, body TEXT)")
connection.close()
Announcing(application, endpoints=["tcp:port=0:interface=127.0.0.1"]).run()
