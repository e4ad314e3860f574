"""Real conversations: reading them, summing them up, and making cases of the bad ones."""

from workbench.core.assistants.transcripts.masking import conceal, concealed
from workbench.core.assistants.transcripts.parsing import MAX_TRANSCRIPT_BYTES
from workbench.core.assistants.transcripts.reading import (
    TranscriptReading,
    read_rows,
    read_transcripts,
)
from workbench.core.assistants.transcripts.records import Heading, Outcome, Transcript, Turn
from workbench.core.assistants.transcripts.staging import Stage
from workbench.core.assistants.transcripts.suggesting import Suggestions, cases_yaml, suggest_cases
from workbench.core.assistants.transcripts.summary import Summary, TranscriptTally, summarize

__all__ = [
    "MAX_TRANSCRIPT_BYTES",
    "Heading",
    "Outcome",
    "Stage",
    "Suggestions",
    "Summary",
    "Transcript",
    "TranscriptReading",
    "TranscriptTally",
    "Turn",
    "cases_yaml",
    "conceal",
    "concealed",
    "read_rows",
    "read_transcripts",
    "suggest_cases",
    "summarize",
]
