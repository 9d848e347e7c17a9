"""A release's croissant.json, in MLCommons Croissant 1.0. It describes the Parquet files."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import PurePosixPath

from pipeline.streams import JSON, Columns, Kind
from studies.releases.terms import Manifest, citation, licences, title
from workers.stages import Json

TERMS = (
    "citeAs column extract field fileObject fileProperty fileSet format includes isLiveDataset jsonPath key md5 "
    "parentField path recordSet references regex repeated replace samplingRate separator source subField transform "
    "equivalentProperty"
)
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in TERMS.split()},
}
TYPES = {str: "Text", JSON: "Text", int: "Integer", float: "Float", bool: "Boolean", datetime: "DateTime"}
ENCODINGS = {
    ".parquet": "application/x-parquet",
    ".jsonl": "application/jsonlines",
    ".csv": "text/csv",
    ".json": "application/json",
    ".md": "text/markdown",
    ".safetensors": "application/octet-stream",
}


def _field(dataset: str, path: list[str], kind: Kind) -> Json:
    """`path` is a column, and then the keys that lead to a value inside it."""
    field: Json = {"@type": "cr:Field", "@id": "/".join([dataset, *path]), "name": path[-1]}
    while isinstance(kind, list):
        field["repeated"], kind = True, kind[0]
    if isinstance(kind, Mapping):
        return field | {"subField": [_field(dataset, [*path, name], each) for name, each in kind.items()]}
    source: Json = {"fileObject": {"@id": f"data/{dataset}.parquet"}, "extract": {"column": path[0]}}
    if path[1:]:
        source["transform"] = {"jsonPath": ".".join(path[1:])}
    return field | {"dataType": f"sc:{TYPES[kind]}", "source": source}


def _imported(batch: Json) -> Json:
    stated = {"creditText": batch["credit"], "license": batch["licence"]}
    return {"@type": "sc:CreativeWork", "name": batch["file_name"]} | {
        key: each for key, each in stated.items() if each
    }


def croissant(manifest: Manifest, schemas: Mapping[str, Columns]) -> Json:
    stated = {
        "license": licences(manifest),
        "creator": manifest["creator"] and {"@type": "sc:Organization", "name": manifest["creator"]},
        "isBasedOn": [_imported(each) for each in manifest["imports"]],
    }
    return {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": manifest["folder"],
        "description": manifest["description"] or title(manifest),
        "version": manifest["name"],
        "datePublished": manifest["frozen_at"][:10],
        "citeAs": citation(manifest),
        **{name: value for name, value in stated.items() if value},
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": each["path"],
                "name": each["path"],
                "contentUrl": each["path"],
                "contentSize": f"{each['bytes']} B",
                "encodingFormat": ENCODINGS[PurePosixPath(each["path"]).suffix],
                "sha256": each["sha256"],
            }
            for each in manifest["files"]
        ],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": each["name"],
                "name": each["name"],
                "description": each["about"],
                "field": [_field(each["name"], [name], kind) for name, kind in schemas[each["name"]].items()],
            }
            for each in manifest["datasets"]
        ],
    }
