"""Runs `tenon verify --json` on folders."""

import json
import subprocess


def results(command, folders):
    """For each folder, tenon's result: a message if it failed, and otherwise its figures."""
    finished = subprocess.run([*command, *folders], capture_output=True, text=True, check=False)
    if finished.returncode >= 0 and finished.stdout.endswith("}\n"):
        return json.loads(finished.stdout)["results"]
    if len(folders) > 1:
        return [results(command, [folder])[0] for folder in folders]
    return [{"message": f"tenon ended with status {finished.returncode}: {finished.stderr}"}]


def verdicts(command, folders):
    """For each folder, None if it passed and otherwise tenon's message."""
    return [result.get("message") for result in results(command, folders)]
