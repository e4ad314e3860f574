from workbench.apps.runs.models.chunks import Chunk, ChunkCases, Pulse
from workbench.apps.runs.models.jobs import ACTIVE_JOB, Job, JobStatus
from workbench.apps.runs.models.results import WORST_FIRST, Result, ResultDetail
from workbench.apps.runs.models.runs import ACTIVE, Stop, Tally, Target, TestRun
from workbench.apps.runs.models.tries import ActionRun, Chat, ChatTurn, WithInputs

__all__ = [
    "ACTIVE",
    "ACTIVE_JOB",
    "WORST_FIRST",
    "ActionRun",
    "Chat",
    "ChatTurn",
    "Chunk",
    "ChunkCases",
    "Job",
    "JobStatus",
    "Pulse",
    "Result",
    "ResultDetail",
    "Stop",
    "Tally",
    "Target",
    "TestRun",
    "WithInputs",
]
