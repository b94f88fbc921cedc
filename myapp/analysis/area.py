from myapp.analysis.tracing import trace_of_model
from myapp.core.area import Area
from myapp.core.guards import requires
from myapp.core.navigation import Destination
from myapp.data.permissions import READ, READ_SCHEMA
from myapp.data.record_ids import split_record_id

analysis = Area(
    "analysis",
    __name__,
    title="Dashboards",
    mcp="optional",
    destinations=[
        Destination(
            "Dashboards",
            "/dashboards",
            "grid-1x2",
            "Pages of numbers, charts and tables.",
            requires(READ_SCHEMA, READ),
            order=16,
        ),
        Destination(
            "Query",
            "/query",
            "terminal",
            "Ask any question about the records in SQL.",
            requires(READ_SCHEMA, READ),
            order=17,
        ),
    ],
)
# An answer may hold any value of the models that it read, with no record's id beside it.
analysis.erasures["model.erased"] = lambda entry: [trace_of_model(int(entry.subject_id))]
analysis.erasures["record.erased"] = lambda entry: [
    trace_of_model(parts[0]) for parts in [split_record_id(entry.subject_id)] if parts
]
