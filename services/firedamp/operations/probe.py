"""The containers' health check: prints a service's problems, and fails if it has any.

It imports only the standard library, since it runs every few seconds in each container.
"""

import json
import os
import sys
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException


def main() -> None:
    connection = HTTPConnection("127.0.0.1", int(os.environ["FIREDAMP_HEALTH_PORT"]), timeout=5)
    try:
        connection.request("GET", "/health")
        response = connection.getresponse()
        reports = json.load(response)
    except (OSError, HTTPException) as error:
        sys.exit(f"no answer: {error}")
    if response.status != HTTPStatus.OK:
        problems = [problem for report in reports for problem in report["problems"].values()]
        sys.exit("; ".join(problems) or "still starting")


if __name__ == "__main__":
    main()
