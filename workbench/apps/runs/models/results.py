from django.db import models

from workbench.apps.accounts.fields import AnyText
from workbench.apps.projects.models import Automation
from workbench.apps.runs.models.runs import Target, TestRun
from workbench.core.model.results import Verdict

# The order in which results are listed. Rows store their place in it, so it must not change.
WORST_FIRST = (
    Verdict.ERROR,
    Verdict.FAILED,
    Verdict.INCOMPLETE,
    Verdict.SOFT,
    Verdict.SKIPPED,
    Verdict.PASSED,
)


class Result(models.Model):
    """The summary of one case in one run."""

    run = models.ForeignKey(TestRun, models.CASCADE, related_name="results")
    target = models.ForeignKey(Target, models.CASCADE, related_name="results", db_index=False)
    automation = models.ForeignKey(Automation, models.CASCADE, related_name="+", db_index=False)
    case_id = AnyText()
    repeat = models.PositiveIntegerField(default=0, help_text="0: the verdict over all repeats.")
    position = models.PositiveIntegerField(help_text="The case's number in the run, from 1.")
    suite = AnyText()
    file = AnyText()
    line = models.PositiveIntegerField()
    verdict = models.CharField(max_length=16)
    rank = models.PositiveSmallIntegerField(help_text="The verdict's place, worst first.")
    message = AnyText(blank=True)
    warning = AnyText(blank=True, default="", help_text="The first, so that a list can show it.")
    scripted = models.BooleanField(default=False)
    times = models.PositiveIntegerField(default=1, help_text="How often it was repeated.")
    passes = models.PositiveIntegerField(default=0, help_text="How many of those passed.")

    class Meta:
        constraints = [
            # A target is one automation in one run. This order also finds a case's latest result.
            models.UniqueConstraint(
                fields=["automation", "case_id", "target", "repeat"], name="one_result_each"
            )
        ]
        indexes = [
            models.Index(fields=["run", "position"], name="result_in_order"),
            models.Index(fields=["run", "rank", "position"], name="result_worst_first"),
        ]

    @property
    def is_flaky(self) -> bool:
        return 0 < self.passes < self.times

    @property
    def is_of_blank_file(self) -> bool:
        """It stands for a file with no case in it, so the workbench has no case to open."""
        return self.file.endswith(f"/tests/{self.case_id}")

    @property
    def path(self) -> str:
        return f"/runs/{self.run_id}/results/{self.position}"


class ResultDetail(models.Model):
    """The heavy part of a result: its rows and its observation."""

    result = models.OneToOneField(Result, models.CASCADE, primary_key=True, related_name="detail")
    packed = models.TextField()
