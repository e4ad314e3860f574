from celery import shared_task

from workbench.apps.backtests import progress, work

work_on_part = shared_task(name=progress.PART_TASK)(work.work_on_part)
conclude = shared_task(name=progress.CONCLUDE_TASK)(work.conclude)
