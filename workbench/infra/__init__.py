"""What the apps need of the server's process: its bus, children, data folder and log."""
