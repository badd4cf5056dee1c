import base64
import gzip
import re


def unpacked(html):
    """A stored page with its gzipped chunks as JSON, so that a test can look for words in all of it."""
    chunk = r'(<script type="application/octet-stream"[^>]*>)([A-Za-z0-9+/=]+)(?=</script>)'
    return re.sub(chunk, lambda found: found[1] + gzip.decompress(base64.b64decode(found[2])).decode(), html)
