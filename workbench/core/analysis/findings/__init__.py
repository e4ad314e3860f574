"""What Verify looks for, one family of findings a file."""
