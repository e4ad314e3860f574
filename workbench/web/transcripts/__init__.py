"""The Transcripts pages."""
