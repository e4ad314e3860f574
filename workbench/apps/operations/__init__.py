"""Running a server: backups, retention and checks of its configuration."""
