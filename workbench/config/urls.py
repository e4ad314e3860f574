from django.urls import include, path

from workbench.config.endpoints import healthz, jwks
from workbench.web.once import what_happened

urlpatterns = [
    path("healthz", healthz),
    path(".well-known/jwks.json", jwks),
    path("what-happened", what_happened),
    path("api/v1/", include("workbench.api.urls")),
    path("", include("workbench.web.urls")),
]

handler403 = "workbench.web.errors.forbidden"
handler404 = "workbench.web.errors.not_found"
handler500 = "workbench.web.errors.server_error"
