"""Runs on the balancer: creates ConfigMaps through it, and prints the name of each one that was acknowledged."""

import itertools
import json
import ssl
import time
import urllib.request

context = ssl.create_default_context(cafile="/root/server-ca.crt")
context.load_cert_chain("/root/client-admin.crt", "/root/client-admin.key")

for number in itertools.count():
    request = urllib.request.Request(
        "https://balancer.lab:6443/api/v1/namespaces/default/configmaps",
        json.dumps({"metadata": {"name": f"write-{number}"}}).encode(),
        {"Content-Type": "application/json"},
    )
    try:
        urllib.request.urlopen(request, timeout=2, context=context).close()
        print(f"write-{number}", flush=True)
    except OSError:
        pass
    time.sleep(0.2)
