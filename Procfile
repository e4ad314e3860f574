release: casewright manage prepare
web: daphne --verbosity 0 --bind 0.0.0.0 --port ${PORT:-8000} workbench.config.asgi:application
worker: celery --app workbench.config.celery --quiet --skip-checks worker --without-gossip --without-mingle --without-heartbeat
beat: celery --app workbench.config.celery --quiet --skip-checks beat --schedule ${TMPDIR:-/tmp}/casewright-beat
