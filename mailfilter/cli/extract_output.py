"""Print what `extract predict` found: as a table to read, or in a form that can be fed back."""

import csv
import sys
from collections.abc import Iterable, Iterator, Sequence

from mailfilter.cli.output import print_json, print_table
from mailfilter.models.extraction.examples import Example, Passages, tags_of_spans
from mailfilter.models.extraction.tables import ResultTable


def print_values(results: Sequence[Passages]) -> None:
    rows = (
        [result.id, value["label"], " ".join(value["text"].split()), f"{value['confidence']:.2f}"]
        for result in _each(results)
        for value in result.values()
    )
    print_table(["Source", "Field", "Value", "Confidence>"], rows)


def print_records(results: Sequence[Passages]) -> None:
    for result in _each(results):
        spans = result.described_spans()
        if isinstance(result.passage, str):
            values: dict[str, list[str]] = {}
            for value in result.values():
                values.setdefault(value["label"], []).append(value["text"])
            print_json({"id": result.id, "values": values, "spans": spans, "text": result.passage})
        else:
            tags = tags_of_spans(result.passage, result.spans, result.plain)
            print_json({"tokens": result.passage, "tags": tags, "spans": spans})


def print_csv(results: Sequence[Passages], fields: Sequence[str]) -> None:
    kinds = {source.are_files for source in results}
    table, writer = ResultTable(fields, True in kinds, False in kinds), csv.writer(sys.stdout)
    writer.writerow(table.header())
    for examples, are_files in results:
        writer.writerows(table.row(result, are_files) for result in examples)


def _each(results: Iterable[Passages]) -> Iterator[Example]:
    return (result for source in results for result in source.examples)
