"""Runs `tenon verify --json` on folders."""

import json
import subprocess


def verdicts(command, folders):
    """For each folder, None if it passed and otherwise tenon's message."""
    finished = subprocess.run([*command, *folders], capture_output=True, text=True, check=False)
    if finished.returncode >= 0 and finished.stdout.endswith("}\n"):
        return [None if result["passed"] else result["message"] for result in json.loads(finished.stdout)["results"]]
    if len(folders) > 1:
        return [verdicts(command, [folder])[0] for folder in folders]
    return [f"tenon ended with status {finished.returncode}: {finished.stderr}"]
