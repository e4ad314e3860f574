"""Real conversations: reading them, summing them up, and making cases of the bad ones."""

from workbench.core.assistants.transcripts.masking import conceal, concealed, mask
from workbench.core.assistants.transcripts.parsing import MAX_TRANSCRIPT_BYTES
from workbench.core.assistants.transcripts.reading import (
    TranscriptReading,
    read_rows,
    read_transcripts,
)
from workbench.core.assistants.transcripts.records import (
    Heading,
    Outcome,
    Source,
    Transcript,
    Trouble,
    Turn,
)
from workbench.core.assistants.transcripts.suggesting import (
    LeftOut,
    SuggestedCase,
    Suggestions,
    cases_yaml,
    suggest_cases,
)
from workbench.core.assistants.transcripts.summary import (
    AskedQuestion,
    Summary,
    TranscriptTally,
    Window,
    summarize,
)

__all__ = [
    "MAX_TRANSCRIPT_BYTES",
    "AskedQuestion",
    "Heading",
    "LeftOut",
    "Outcome",
    "Source",
    "SuggestedCase",
    "Suggestions",
    "Summary",
    "Transcript",
    "TranscriptReading",
    "TranscriptTally",
    "Trouble",
    "Turn",
    "Window",
    "cases_yaml",
    "conceal",
    "concealed",
    "mask",
    "read_rows",
    "read_transcripts",
    "suggest_cases",
    "summarize",
]
