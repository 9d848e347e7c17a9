from django.http import Http404, StreamingHttpResponse
from django.utils.http import content_disposition_header

from pipeline.streams import FORMATS, Rows


def download(rows: Rows, name: str, format: str) -> StreamingHttpResponse:
    if format not in FORMATS:
        raise Http404(f"There is no such format. Choose {' or '.join(FORMATS)}.")
    write, content_type = FORMATS[format]
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.{format}")}
    return StreamingHttpResponse(write(rows), content_type=content_type, headers=headers)
