"""Run the demo and the explorer of an installed taglore, from an empty folder outside the checkout.

Usage: python check_install.py path/to/bin/taglore
"""

import json
import re
import subprocess
import sys
import tempfile
from urllib.request import ProxyHandler, build_opener


def check(taglore, folder):
    demo = subprocess.check_output([taglore, "demo", "-o", "demo.lore"], cwd=folder, text=True)
    assert "Similar to" in demo, demo
    serve = [taglore, "serve", "demo.lore", "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(serve, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            announcement = server.stderr.readline()
            address = re.search(r"http://127\.0\.0\.1:\d+", announcement)
            assert address, announcement

            def get(path):
                with build_opener(ProxyHandler({})).open(address[0] + path, timeout=60) as response:
                    return response.read().decode()

            page = get("/item?id=cars-3")
            assert "Jaguar at Le Mans" in page
            files = re.findall(r'"(/static/[^"]+)"', page)
            assert files
            assert all(map(get, files))
            assert len(json.loads(get("/api/v1/similar?item=cars-3"))["rows"]) == 10
        finally:
            server.terminate()


with tempfile.TemporaryDirectory() as empty:
    check(sys.argv[1], empty)
print("The installed demo and explorer work.")
