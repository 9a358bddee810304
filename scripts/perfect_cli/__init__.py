"""The perfect command: starts recordings, and reads them without perf."""
