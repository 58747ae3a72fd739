"""Runs on a server: prints the tenth of a second of each moment at which its etcd member does not serve."""

import time
import urllib.request

while True:
    try:
        urllib.request.urlopen("http://127.0.0.1:2381/health?serializable=true", timeout=5).close()
    except OSError:
        print(int(time.time() * 10), flush=True)
    time.sleep(0.1)
