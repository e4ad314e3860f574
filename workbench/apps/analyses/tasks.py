from celery import shared_task

from workbench.apps.analyses.models import Analysis
from workbench.apps.analyses.work import analysing

work_on_analysis = shared_task(name=Analysis.TASK)(analysing.take_up)
