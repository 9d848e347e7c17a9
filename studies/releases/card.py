"""A release's README.md: a dataset card as the Hugging Face Hub and `datasets.load_dataset` read it."""

import re

from django.template.loader import render_to_string

from studies.releases.terms import COUNTED, Manifest, citation, label_counts, licences, title

_markup = re.compile(r"[\\`*_\[\]<>|#&~$]")
_unprintable = re.compile(r"[^ !#-\[\]-~]")


def _as_text(value: object) -> object:
    """The manifest with nothing in it that Markdown would take for markup, or for the end of a table's row."""
    if isinstance(value, dict):
        return {name: _as_text(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_as_text(each) for each in value]
    return _markup.sub(r"\\\g<0>", " ".join(value.split())) if isinstance(value, str) else value


def _quoted(text: str) -> str:
    """A YAML string."""
    return '"' + _unprintable.sub(lambda found: f"\\U{ord(found[0]):08x}", text) + '"'


def _hub_licence(manifest: Manifest) -> str:
    """The Hub takes one licence, so the study's own stands only if it is known to cover every imported file too."""
    found = licences(manifest)
    if len(found) == 1 and manifest["licence"] and all(each["licence"] for each in manifest["imports"]):
        return "-".join(found[0].lower().split())
    return "other" if found else "unknown"


def card(manifest: Manifest) -> str:
    front = [f"pretty_name: {_quoted(title(manifest))}", f"license: {_quoted(_hub_licence(manifest))}", "configs:"]
    for name in (each["name"] for each in manifest["datasets"]):
        front += [f"- config_name: {name}", f"  data_files: data/{name}.parquet"]
    counts = [each for each in label_counts(manifest) if any(each[name] for name in COUNTED)]
    text = {**manifest, "title": title(manifest), "citation": citation(manifest), "counts": counts}
    body = render_to_string("releases/card.md", {"raw": manifest, "text": _as_text(text)})
    return "\n".join(["---", *front, "---", body])
