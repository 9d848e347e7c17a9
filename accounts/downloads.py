from collections.abc import Iterable

from django.http import Http404, StreamingHttpResponse
from django.utils.http import content_disposition_header

from pipeline.streams import FORMATS, Columns, Rows


def attachment(content: Iterable[bytes], file_name: str, media_type: str) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, file_name), "Cache-Control": "private, no-store"}
    charset = "; charset=utf-8" if media_type.startswith("text/") or media_type.endswith("json") else ""
    return StreamingHttpResponse(content, content_type=media_type + charset, headers=headers)


def download(rows: Rows, name: str, format: str, columns: Columns | None = None) -> StreamingHttpResponse:
    """Parquet is offered only where the columns are declared."""
    offered = [each for each in FORMATS if columns or each != "parquet"]
    if format not in offered:
        raise Http404(f"There is no such format. Choose among {', '.join(offered)}.")
    return attachment(FORMATS[format].write(rows, columns or {}), f"{name}.{format}", FORMATS[format].media_type)
