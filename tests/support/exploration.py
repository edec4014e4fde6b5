import base64
import gzip
import json
import re


def decode_page_content(page):
    """Return the data that an interactive page embeds."""
    payload = re.search(r'<script id="content"[^>]*>([^<]*)', page)[1]
    return json.loads(gzip.decompress(base64.b64decode(payload)))
