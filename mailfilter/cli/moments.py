"""Times on the command line."""

import time
from typing import Any

import click

from mailfilter.errors import InputError
from mailfilter.service.moments import parse_moment


class Moment(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "time"

    def __init__(self, ends_range: bool = False) -> None:
        self._ends_range = ends_range

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        try:
            return parse_moment(value, self._ends_range)
        except InputError as error:
            self.fail(str(error))


def local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
