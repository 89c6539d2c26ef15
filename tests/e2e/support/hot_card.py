"""A server with one rule, whose alert a test can raise and end."""

from collections.abc import Callable

from .servers import Tocsin
from .waiting import now_ms


def start_hot_card(start: Callable, contacts: dict[str, dict], summary="too hot", files=None, **config) -> Tocsin:
    """Tells `contacts`, given as {name: channels}, of a critical alert that starts at once."""
    rule = {
        "alert": "CardHot",
        "expr": "temperature > 90",
        "labels": {"severity": "critical"},
        "annotations": {"summary": summary},
        "notify": ["gpu-team"],
    }
    config |= {
        "rule_files": ["rules.yml"],
        "contacts": [{"name": name} | channels for name, channels in contacts.items()],
        "contact_groups": [{"name": "gpu-team", "contacts": list(contacts)}],
        "route": {"group_wait": "0s", "group_interval": "200ms"},
    }
    rules = {"groups": [{"name": "gpu", "interval": "200ms", "query_offset": "0s", "rules": [rule]}]}
    tocsin = start(Tocsin, config=config, files={"rules.yml": rules} | (files or {}))
    set_temperature(tocsin, 95)
    return tocsin


def set_temperature(tocsin: Tocsin, value: float, gpu: str = "3") -> None:
    tocsin.write([({"__name__": "temperature", "gpu": gpu}, [(now_ms(), value)])])
