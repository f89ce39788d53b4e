"""The functions that `python` gives to both servers. They do what their namesakes in functions.js do."""

import json
from typing import Any
from urllib.parse import quote
from urllib.request import Request, urlopen


def echo(text: str) -> dict[str, Any]:
    return {"text": text}


def wrapper(url: str, city: str, key: str) -> dict[str, Any]:
    with urlopen(Request(f"{url}&city={quote(city)}", headers={"authorization": key})) as reply:
        place = json.load(reply)
    return {"city": place["city"], "user": place["user"], "warmest": max(day["high"] for day in place["days"])}


def rows(rows: int, first: int) -> dict[str, Any]:
    return {
        "rows": [
            {
                "id": first + index,
                "name": f"Customer {first + index}",
                "email": f"customer{first + index}@example.com",
                "balance": index * 1.25,
                "active": index % 3 > 0,
            }
            for index in range(rows)
        ]
    }
