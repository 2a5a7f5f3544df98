"""The parts of `.ci/console-check`."""
